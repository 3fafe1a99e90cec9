add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE upsweep_test_support)
add_test(NAME soak_cpu COMMAND soak cpu calls=1000 shapes=1 elements=100000)
