upsweep_add_test(webgpu variants_test.cpp)
