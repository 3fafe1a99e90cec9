# ./dev lint. ./dev sources this file, and lends it its variables and functions.

lint() {
  prepare lint build.ninja
  cd "$root"
  local status=0
  # Most of it runs on one core.
  "$root/dev" web lint >build/web_lint.log 2>&1 &
  find bench bindings include src tools tests examples -name node_modules -prune -o \
    \( -name '*.cpp' -o -name '*.hpp' -o -name '*.cuh' \) -print0 |
    xargs -0 clang-format --dry-run --Werror || status=1
  ruff check --quiet . && ruff format --quiet --diff . || status=1
  mypy || status=1
  # clang does not know this flag of GCC's.
  sed -i 's/ -mstringop-strategy=[a-z]*//' build/lint/compile_commands.json
  # Each file of the build, which for most is a group of sources. Those of others are left out.
  sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build/lint/compile_commands.json |
    grep -v -e /site-packages/ -e '/sources\.cpp$' | tr '\n' '\0' |
    xargs -0 -n 1 -P "$jobs" clang-tidy -p build/lint --config-file=.clang-tidy --quiet \
      --extra-arg=-fno-caret-diagnostics || status=1
  wait $! || status=1
  cat build/web_lint.log
  return "$status"
}
