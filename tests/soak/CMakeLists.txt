add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE upsweep_test_support)

set(calls 2000)
if(UPSWEEP_SANITIZE)
  set(calls 200)
endif()
add_test(NAME soak_cpu COMMAND soak cpu calls=${calls} shapes=1 elements=50000)
