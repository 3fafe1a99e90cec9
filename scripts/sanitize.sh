# ./dev sanitize. ./dev sources this file, and lends it its variables and functions.

sanitize() {
  # These builds run many times slower, so each suite takes the first of the trials that ./dev test
  # runs. After that command, the driver has their shaders in its cache.
  export UPSWEEP_TRIALS=${UPSWEEP_TRIALS:-1} UPSWEEP_CALLS=${UPSWEEP_CALLS:-1000}
  export CCACHE_SLOPPINESS=pch_defines,time_macros
  export ASAN_OPTIONS=malloc_context_size=8:detect_stack_use_after_return=0:${ASAN_OPTIONS:-}
  export LSAN_OPTIONS="suppressions='$root/tests/driver_leaks.supp':print_suppressions=0"
  # A leak can be traced to the driver only while the driver is still loaded.
  export VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1
  # Left out are the plain runs, which give the same host code other shaders, and the tests whose
  # point is sheer size. Smaller limits take the same paths.
  GTEST_FILTER='-Axis/Large.*:Grids.*:Limits.EveryBufferOf*' run_tests asan --exclude-regex '_plain$' "$@"

  prepare tsan cpu_test
  ctest --test-dir "$root/build/tsan" --output-on-failure --no-tests=error --tests-regex '^cpu$'
}
