upsweep_add_test(webgpu variants_test.cpp)
upsweep_add_test(webgpu_behaviour behaviour_test.cpp bad_index_test.cpp)
