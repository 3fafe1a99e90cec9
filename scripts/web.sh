# ./dev web. ./dev sources this file, and lends it its variables and functions.

web_usage() {
  cat <<'EOF'
Usage: ./dev web COMMAND

  serve [--port N]     Serve the page that checks a GPU, on loopback
  test [FILE|DIR...]   Run case files, or the built-in cases, on that page in headless Chromium
  tint                 Compile every shader variant with Tint
  check                All that CI runs: tint, the cases, and the tests of the page and the package
  pack                 Make the npm package, in build/web
  lint                 Check the code with Prettier, tsc, ESLint and clang-tidy

The first run makes an environment under .env-web/, or at UPSWEEP_WEB_ENV. See docs/web.md.
EOF
}

web_source=$root/bindings/web
web_build=$root/build/web
web_prefix=${UPSWEEP_WEB_ENV:-$root/.env-web}
[[ $web_prefix == /* ]] || web_prefix=$PWD/$web_prefix

web_tools() {
  if ! cmp -s "$web_source/environment.yml" "$web_prefix/environment.yml"; then
    # make_environment reads ROOT/environment.yml, and keeps a micromamba of its own under ROOT.
    UPSWEEP_ENV='' root=$web_source prefix=$web_prefix make_environment
  fi
  export PATH=$web_source/node_modules/.bin:$web_prefix/bin:$PATH
  if ! cmp -s "$web_source/package-lock.json" "$web_source/node_modules/installed.json"; then
    npm ci --prefix "$web_source" --no-audit --no-fund --loglevel=error
    cp "$web_source/package-lock.json" "$web_source/node_modules/installed.json"
  fi
  [[ -f $web_build/wasm/build.ninja ]] ||
    emcmake cmake -S "$web_source/cpp" -B "$web_build/wasm" -G Ninja --log-level=WARNING \
      -DUPSWEEP_HEADERS="$web_prefix/include" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
}

# web_modules [TARGET...]
web_modules() {
  EMCC_CORES=$jobs ninja -C "$web_build/wasm" -j "$jobs" "$@" |
    sed -uE '/^ninja: (Entering directory|no work to do)|Re-checking globbed/d'
  node "$web_source/tools/embed.ts"
}

web_page() {
  web_modules
  vite build "$web_source/page" --logLevel warn
}

web_package() {
  rm -rf "$web_source/dist" "$web_build"/upsweep-*.tgz
  tsc -p "$web_source/tsconfig.package.json"
  cp "$web_source/src/planner_bytes.js" "$web_source/dist"
  cp "$root/LICENSE" "$web_source"
  (cd "$web_source" && npm pack --pack-destination "$web_build" --loglevel=error >/dev/null)
}

# Sets CHROMIUM. Only CI's command installs it, since that changes the machine. The headless
# shell comes first: the whole browser draws its own interface for each page, at twice the page's cost.
web_browser() {
  local name
  for name in "${CHROMIUM:-}" chromium-headless-shell chromium chromium-browser google-chrome; do
    if CHROMIUM=$(type -P "$name"); then
      export CHROMIUM
      return
    fi
  done
  if [[ ${1:-} != install ]] || ((EUID != 0)) || ! type -P apt-get >/dev/null; then
    die "found no Chromium: install it (apt-get install chromium), or set CHROMIUM to its path"
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium-headless-shell >/dev/null
  web_browser
}

# In one run, so that the cases share their pipelines: compiling those takes most of the time.
web_cases() {
  local folders=("$root/tests/cases") published=$root/../shared/fixtures/core
  [[ ! -d $published ]] || folders+=("$published")
  node "$web_source/tools/test.ts" "${folders[@]}"
}

web_tests() {
  # For Dawn in Node: the environment's Vulkan loader, and its software GPU, which compiles
  # much faster when it does not optimise.
  mkdir -p "$web_build/vulkan"
  ln -sf "$web_prefix/lib/libvulkan.so.1" "$web_build/vulkan"
  GALLIVM_PERF=nopt LD_LIBRARY_PATH=$web_build/vulkan${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    XDG_DATA_DIRS=$web_prefix/share:${XDG_DATA_DIRS:-/usr/local/share:/usr/share} \
    node --test --test-force-exit --test-concurrency=1 --test-reporter=spec "$web_source"/test/*.test.ts
}

# Each half spends its time compiling shaders on one core.
web_check() {
  local status=0
  { node "$web_source/tools/tint.ts" && web_tests; } >"$web_build/tests.log" 2>&1 &
  web_cases || status=1
  wait $! || status=1
  cat "$web_build/tests.log"
  return "$status"
}

web_lint() {
  local status=0
  cd "$web_source"
  export NODE_OPTIONS=--max-semi-space-size=128 # The type checkers then collect less garbage.
  prettier --log-level warn --ignore-path "$root/.gitignore" --check src page tools test || status=1
  tsc || status=1
  eslint --max-warnings 0 . || status=1
  # clang-tidy is the native environment's, and the headers are Emscripten's.
  make_environment
  local target
  read -ra target < <(em++ --cflags -fwasm-exceptions)
  tidy() {
    "$prefix/bin/clang-tidy" --quiet "$1" --header-filter='/bindings/web/' \
      --checks=-bugprone-suspicious-include -- "${@:2}" "${target[@]}" \
      -std=c++20 -fno-caret-diagnostics -I"$root/include" -I"$root/src" -I"$root/tools" \
      -idirafter"$web_prefix/include"
  }
  # Most of the time goes to the headers, so the files that both modules share ride along with one.
  tidy cpp/planner.cpp -include cpp/exchange.cpp -include cpp/platform.cpp \
    -include "$root/cmake/fmt.cpp" || status=1
  tidy cpp/checker.cpp || status=1
  return "$status"
}

web() {
  local command=${1:-help}
  shift || true
  case $command in
    serve)
      { web_tools; web_page; } >&2
      exec vite preview "$web_source/page" "$@"
      ;;
    test)
      { web_browser; web_tools; web_page; } >&2
      exec node "$web_source/tools/test.ts" "$@"
      ;;
    tint)
      { web_tools; web_modules planner; } >&2
      exec node "$web_source/tools/tint.ts"
      ;;
    check)
      { web_browser install; web_tools; web_page; web_package; } >&2
      web_check
      ;;
    pack)
      { web_tools; web_modules planner; web_package; } >&2
      ls "$web_build"/upsweep-*.tgz
      ;;
    lint) web_tools >&2; web_lint ;;
    help | -h | --help) web_usage ;;
    *) die "unknown command 'web $command'; see ./dev web help" ;;
  esac
}
