# ./dev wheel. ./dev sources this file, and lends it its variables and functions.

# The environment's compiler builds for glibc 2.28, and links its own C++ runtime in.
wheel() {
  local built=$root/build/wheel
  make_environment
  export PATH=$prefix/bin:$PATH
  rm -rf "$built"
  pip wheel --quiet --no-deps --no-cache-dir --wheel-dir "$built/plain" \
    --config-settings=cmake.define.CMAKE_CXX_COMPILER="$prefix/bin/g++" \
    --config-settings=cmake.define.CMAKE_IGNORE_PREFIX_PATH="$prefix" "${@:-$root}"
  auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir "$built" \
    "$built"/plain/*.whl 2>"$built/audit.log" || die "$(cat "$built/audit.log")"
  ls "$built"/*.whl
}
