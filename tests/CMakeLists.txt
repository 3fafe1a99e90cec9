# Tests spend their time in the library and in drawing inputs, so optimising the rest would only
# slow the build.
add_compile_options(-O0)

add_library(upsweep_test_support STATIC support/random_calls.cpp support/trial.cpp)
target_compile_options(upsweep_test_support PRIVATE -O1)
target_include_directories(upsweep_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(upsweep_test_support PUBLIC upsweep_internal GTest::gtest GTest::gtest_main)

function(upsweep_add_test name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE upsweep_test_support)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

add_subdirectory(core)
add_subdirectory(cpu)
if(LINUX) # The emulator stands in for Linux's driver.
  add_subdirectory(cuda)
endif()
add_subdirectory(plan)
add_subdirectory(soak)
if(UPSWEEP_WEBGPU)
  add_subdirectory(webgpu)
endif()

if(TARGET upsweep_python)
  add_subdirectory(python)
endif()

if(UPSWEEP_CLI)
  add_subdirectory(fuzz)
  add_subdirectory(formats)
  add_subdirectory(cli)
endif()

if(UPSWEEP_SANITIZE AND NOT UPSWEEP_FUZZ AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  include(sanitize.cmake)
endif()
