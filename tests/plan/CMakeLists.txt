upsweep_add_test(plan limits_test.cpp pieces_test.cpp routing_test.cpp)
