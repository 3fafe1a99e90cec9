upsweep_add_test(core api_test.cpp numerics_test.cpp order_test.cpp platform_test.cpp
  segments_test.cpp strides_test.cpp)
target_compile_definitions(core_test PRIVATE UPSWEEP_WEBGPU=$<IF:$<BOOL:${UPSWEEP_WEBGPU}>,true,false>)
