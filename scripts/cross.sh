# ./dev cross. ./dev sources this file, and lends it its variables and functions.

cross_build=$root/build/cross
# For builds that are run little or not at all.
unoptimised=(-DCMAKE_CXX_COMPILER_LAUNCHER="$root/tests/cross/unoptimised")
cross_passed=0
cross_failed=0
zig_version=0.15.2
zig_folder=$cross_build/zig-$zig_version

# Debian has the Arm compiler, MinGW and the emulators. PyPI has zig, which holds a Clang with the
# headers and the C++ runtime of macOS.
cross_tools() {
  local package missing=()
  for package in g++-aarch64-linux-gnu g++-mingw-w64-x86-64-posix googletest qemu-user wine wine64; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    ((EUID == 0)) && type -P apt-get >/dev/null || die "install Debian's ${missing[*]} first"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
      >/dev/null
  fi
  [[ -d $zig_folder ]] ||
    PIP_ROOT_USER_ACTION=ignore pip install --quiet --target "$zig_folder" "ziglang==$zig_version"
}

# cross_check NAME COMMAND... counts the tests that the command reports, or else the command as one.
cross_check() {
  local log=$cross_build/last.log status=0 passed failed
  "${@:2}" >"$log" 2>&1 || status=$?
  read -r passed failed < <(tr -d '\r' <"$log" | awk -v status="$status" '
    /^\[  PASSED  \] [0-9]+ test/ { passed = $4 }
    /^\[  FAILED  \] [0-9]+ test/ { failed = $4 }
    /^[0-9]+ passed, [0-9]+ failed$/ { passed = $1; failed = $3 }
    END { print (status == 0 && passed == "" ? 1 : passed + 0), (status != 0 && !failed ? 1 : failed + 0) }')
  ((status == 0)) || tail -n 60 "$log"
  printf '%-40s %s passed, %s failed (at %s s)\n' "$1" "$passed" "$failed" "$SECONDS"
  cross_passed=$((cross_passed + passed)) cross_failed=$((cross_failed + failed))
  return "$status"
}

# cross_compile NAME "TARGETS" OPTION... The headers are fetched, as they are for a user.
cross_compile() {
  local build=$cross_build/$1 targets
  read -ra targets <<<"$2"
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_FIND_ROOT_PATH="$build" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,INCLUDE}=ONLY \
    -DCMAKE_PROJECT_upsweep_INCLUDE="$root/tests/cross/targets.cmake" \
    -DUPSWEEP_{WEBGPU,PYTHON}=OFF -DUPSWEEP_WERROR=ON -DWEBGPU_HEADERS="$prefix/include" "${@:3}" &&
    ninja -C "$build" -j "$jobs" -k 0 --quiet "${targets[@]}"
}

# cross_cases NAME COMMAND...
cross_cases() {
  local folder
  for folder in "$root/tests/cases" "$root"/../shared/fixtures/{core,family,newer}; do
    [[ ! -d $folder ]] || cross_check "$1: cases in ${folder##*/}" "${@:2}" test "$folder" --backend cpu
  done
}

cross_arm() {
  local build=$cross_build/arm run=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
  cross_check "Arm Linux: build" cross_compile arm "upsweep_cli core_test cpu_test" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS_RELEASE=-O1 || return
  cross_check "Arm Linux: runs on NEON" grep NEON <("${run[@]}" "$build/bin/upsweep" devices)
  cross_cases "Arm Linux" "${run[@]}" "$build/bin/upsweep"
  local -x UPSWEEP_TRIALS=${UPSWEEP_TRIALS:-1} UPSWEEP_EVERY=${UPSWEEP_EVERY:-5}
  cross_check "Arm Linux: core" "${run[@]}" "$build/tests/core_test"
  # qemu 7 fails an assertion of its own when any forked child of threads starts a thread.
  cross_check "Arm Linux: cpu" "${run[@]}" "$build/tests/cpu_test" --gtest_filter='-*ForkedChild'
}

cross_macos() {
  local build=$cross_build/macos tool
  mkdir -p "$build"
  # CMake's own trial programs need these flags too, or zig builds more runtimes for them.
  for tool in "c++ -target aarch64-macos.14.0 -g0 -fno-sanitize=undefined" ar ranlib; do
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$zig_folder/ziglang/zig" "$tool" >"$build/zig-${tool%% *}"
    chmod +x "$build/zig-${tool%% *}"
  done
  local -x ZIG_GLOBAL_CACHE_DIR=$build/zig-cache ZIG_LOCAL_CACHE_DIR=$build/zig-cache
  cross_check "macOS: build" cross_compile macos all \
    -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 -DCMAKE_CXX_COMPILER="$build/zig-c++" \
    -DCMAKE_AR="$build/zig-ar" -DCMAKE_RANLIB="$build/zig-ranlib" -DCMAKE_INSTALL_NAME_TOOL=false \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DUPSWEEP_TESTS=OFF \
    -DCMAKE_CXX_FLAGS_RELEASE= "${unoptimised[@]}"
}

# The file goes by way of a temporary one, and must have the bytes that standard output gets.
windows_writes_files() {
  local folder=$cross_build/windows
  "$@" run CumSum '[4,6,3]' -o "$folder/y.npy" && "$@" run CumSum '[4,6,3]' -o - >"$folder/piped.npy" &&
    cmp "$folder/y.npy" "$folder/piped.npy" &&
    "$@" run CumSum "$folder/y.npy" | grep -F '[ 4 14 27]'
}

cross_windows() {
  local build=$cross_build/windows
  cross_check "Windows: build" cross_compile windows all \
    -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 -DUPSWEEP_TESTS=OFF \
    -DCMAKE_CXX_COMPILER="$prefix/bin/clang++-22" -DCMAKE_CXX_COMPILER_TARGET=x86_64-w64-mingw32 \
    -DCMAKE_CXX_FLAGS="--no-default-config --sysroot=/usr -femulated-tls" \
    -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS=-fuse-ld=lld \
    -DCMAKE_CXX_FLAGS_RELEASE= "${unoptimised[@]}" || return
  local -x WINEPREFIX=$cross_build/wine WINEDEBUG=-all WINEPATH
  WINEPATH=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")\;/usr/x86_64-w64-mingw32/lib
  cross_cases Windows wine "$build/bin/upsweep.exe"
  cross_check "Windows: files" windows_writes_files wine "$build/bin/upsweep.exe"
  cross_check "Windows: a program on the DLL" grep "offsets: 0 3 3 7" <(wine "$build/bin/on_shared.exe")
  wineserver --kill
}

cross() {
  local system systems=("$@")
  ((${#systems[@]} > 0)) || systems=(arm macos windows)
  make_environment
  enter_environment
  mkdir -p "$cross_build"
  cross_tools
  for system in "${systems[@]}"; do
    [[ $system =~ ^(arm|macos|windows)$ ]] || die "cross takes arm, macos or windows, not '$system'"
    "cross_$system" || true # Its failures are counted.
  done
  echo "$cross_passed passed, $cross_failed failed"
  ((cross_failed == 0))
}
