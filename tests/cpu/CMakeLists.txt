upsweep_add_test(cpu numerics_test.cpp process_test.cpp scatter_test.cpp scratch_test.cpp
  variants_test.cpp)

# The other tests are about arithmetic, and would take ThreadSanitizer minutes.
if(UPSWEEP_SANITIZE STREQUAL "thread")
  set_tests_properties(cpu PROPERTIES ENVIRONMENT "GTEST_FILTER=Process.*:*AcrossThreads*:*BadIndex*")
endif()
