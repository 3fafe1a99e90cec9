upsweep_add_test(cpu numerics_test.cpp scatter_test.cpp scratch_test.cpp variants_test.cpp)
if(LINUX) # It reads /proc.
  target_sources(cpu_test PRIVATE process_test.cpp)
endif()

# The other tests are about arithmetic, and would take ThreadSanitizer minutes.
if(UPSWEEP_SANITIZE STREQUAL "thread")
  set_tests_properties(cpu PROPERTIES ENVIRONMENT "GTEST_FILTER=Process.*:*AcrossThreads*:*BadIndex*")
endif()
