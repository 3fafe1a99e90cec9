# ./dev sanitize. ./dev sources this file, and lends it its variables and functions.

sanitize() {
  # These builds run many times slower, so each suite takes the first of the trials that ./dev test
  # runs, and one in five turns of a long enumeration. After that command, the driver has their
  # shaders in its cache.
  export UPSWEEP_TRIALS=${UPSWEEP_TRIALS:-1} UPSWEEP_CALLS=${UPSWEEP_CALLS:-1000}
  export UPSWEEP_EVERY=${UPSWEEP_EVERY:-5}
  # Memory that goes back to the system must be faulted in again.
  local options=allocator_release_to_os_interval_ms=-1:quarantine_size_mb=32
  export ASAN_OPTIONS=$options:malloc_context_size=8:detect_stack_use_after_return=0:${ASAN_OPTIONS:-}
  export LSAN_OPTIONS="suppressions='$root/tests/driver_leaks.supp':print_suppressions=0"
  # A leak can be traced to the driver only while the driver is still loaded.
  export VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1
  # The point of these is sheer size. Smaller limits take the same paths.
  local large='Axis/Large.*:Grids.*:Growth.*:Limits.EveryBufferOf*:ManyUpdates.*'
  local large_sweep=test_a_sweep_follows_its_seed
  # These, the runs that are left out, the tests of the peers and most of the command's tests on WebGPU
  # reach no host code that others do not.
  local repeats='*.EachIsChosenForSomeProblem/*:StalledScans.OfLongRows*:StalledScans.*AcrossBuffers'
  local commands="not $large_sweep and (not webgpu or bench)"
  GTEST_FILTER="-$large:$repeats" PYTEST_ADDOPTS="--ignore=tests/cli/test_peers.py -k '$commands'" \
    run_tests asan --exclude-regex '_plain$|^cuda_emulated_core$' "$@"

  prepare tsan cpu_test
  ctest --test-dir "$root/build/tsan" --output-on-failure --no-tests=error --tests-regex '^cpu$'
}
