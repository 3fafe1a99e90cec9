# Each example is also a test: what it prints must match.
function(upsweep_add_example name expected)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE upsweep::upsweep)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES
    PASS_REGULAR_EXPRESSION ${expected} FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error")
endfunction()

upsweep_add_example(host_memory "offsets: 0 3 3 7\ncounts: 1 0 3 1\nrefused: .*indices.2. is 4")
upsweep_add_example(discounted_returns "returns: 3 4 8 0")
upsweep_add_example(cuda_memory "sums: 3 4 0 0 13 16")
set_tests_properties(example_cuda_memory PROPERTIES ENVIRONMENT "${UPSWEEP_EMULATED}")
if(UPSWEEP_WEBGPU)
  upsweep_add_example(gpu_chain "largest running totals: 500 1000 1500 2000")

  upsweep_add_example(embedding "offsets: 0 3 3 7 8 8 17 19")
  target_link_libraries(example_embedding PRIVATE WgpuNative::WgpuNative)
endif()
