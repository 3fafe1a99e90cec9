# ./dev sanitize. ./dev sources this file, and lends it its variables and functions.

sanitize() {
  # A leak can be traced to the driver only while the driver is still loaded.
  VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1 \
    LSAN_OPTIONS="suppressions='$root/tests/driver_leaks.supp':print_suppressions=0" run_tests asan
  run_tests tsan --tests-regex 'cpu|core|formats'
}
