# What ./dev cross adds to the project's build.

# conda-forge's GoogleTest is compiled for this machine. Debian has its source.
set(googletest /usr/src/googletest/googletest)
foreach(name gtest-all gtest_main)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${googletest}/src/${name}.cc)
  target_include_directories(${name} SYSTEM PUBLIC ${googletest}/include PRIVATE ${googletest})
  target_compile_options(${name} PRIVATE -O0)
endforeach()
add_library(GTest::gtest ALIAS gtest-all)
add_library(GTest::gtest_main ALIAS gtest_main)
target_link_libraries(gtest_main PUBLIC gtest-all)

if(APPLE) # zig's linker makes no bundles, and the plugin loads as well from a library.
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -dynamiclib)
endif()

function(add_cross_targets)
  # There is no wgpu-native to link to, so the code that calls it is only compiled.
  file(GLOB_RECURSE runtime ${PROJECT_SOURCE_DIR}/src/backend/webgpu/runtime/*.cpp)
  list(FILTER runtime EXCLUDE REGEX "absent\\.cpp$")
  add_library(webgpu_runtime OBJECT ${runtime})
  set_target_properties(webgpu_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(webgpu_runtime PRIVATE upsweep_internal)
  target_compile_options(webgpu_runtime PRIVATE -idirafter${WEBGPU_HEADERS})

  # The CPU's tests spend no time in these.
  foreach(target upsweep_cli upsweep_cuda upsweep_plan)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()

  add_executable(on_shared ${PROJECT_SOURCE_DIR}/examples/host_memory.cpp)
  target_link_libraries(on_shared PRIVATE upsweep_shared)

  # The other systems' builds show any header that a file forgets to include.
  if(WIN32)
    include(${PROJECT_SOURCE_DIR}/tests/precompiled_headers.cmake)
    upsweep_share_precompiled_headers(upsweep upsweep_cli upsweep_cuda upsweep_formats upsweep_plan)
  endif()
endfunction()
cmake_language(DEFER CALL add_cross_targets)
