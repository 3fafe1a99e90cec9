upsweep_add_test(cuda_planner planner_test.cpp)
if(UPSWEEP_SANITIZE) # That test's time all goes to NVRTC.
  set_tests_properties(cuda_planner PROPERTIES ENVIRONMENT GTEST_FILTER=-*CompilesEveryVariant*)
endif()

# One program runs on the GPU, if there is one, and on the emulator.
upsweep_add_test(cuda aggregation_test.cpp context_test.cpp large_test.cpp main.cpp streams_test.cpp
                 variants_test.cpp)
target_compile_definitions(cuda_test PRIVATE UPSWEEP_NO_GPU_STATUS=77)
set_tests_properties(cuda PROPERTIES SKIP_RETURN_CODE 77)

add_subdirectory(emulator)
set(emulated "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/emulator"
             "UPSWEEP_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
set(UPSWEEP_EMULATED ${emulated} CACHE INTERNAL "The environment of a test that runs on the emulator")
set(left_out "CudaLarge.*")
if(UPSWEEP_SANITIZE) # A sanitizer does not reach the kernels, so the tests of the runtime will do.
  string(APPEND left_out ":CudaVariant.*:CudaSegments.*")
endif()
add_test(NAME cuda_emulated COMMAND cuda_test --gtest_filter=-${left_out})
add_test(NAME cuda_emulated_core COMMAND core_test --gtest_filter=*/cuda)
set_tests_properties(cuda_emulated cuda_emulated_core PROPERTIES ENVIRONMENT "${emulated}" COST 500)
