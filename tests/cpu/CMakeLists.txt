upsweep_add_test(cpu engine_test.cpp numerics_test.cpp variants_test.cpp)
