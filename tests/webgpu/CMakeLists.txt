upsweep_add_test(webgpu segments_test.cpp variants_test.cpp)
# A software driver spends most of this suite compiling, on one core, so it runs in two parts.
add_test(NAME webgpu_scans COMMAND webgpu_test --gtest_filter=*/scan_*)
set_tests_properties(webgpu PROPERTIES ENVIRONMENT GTEST_FILTER=-*/scan_*)
set_tests_properties(webgpu webgpu_scans PROPERTIES COST 1000)
upsweep_add_test(webgpu_behaviour behaviour_test.cpp bad_index_test.cpp broadcast_test.cpp
                 large_test.cpp scatter_routes_test.cpp)

# The stall test patches the shaders, so it takes them under another name and defines the usual one.
set(embedded ${CMAKE_BINARY_DIR}/upsweep-library/backend/webgpu/plan/sources.cpp)
set_source_files_properties(${embedded} PROPERTIES GENERATED TRUE
                            COMPILE_DEFINITIONS shader_sources=shipped_shader_sources)
upsweep_add_test(webgpu_stalls stalls_test.cpp ${embedded})

find_package(WgpuNative REQUIRED)
add_library(upsweep_test_application STATIC application.cpp)
target_link_libraries(upsweep_test_application PUBLIC upsweep_test_support WgpuNative::WgpuNative)

upsweep_add_test(webgpu_embedding embedding_test.cpp)
target_link_libraries(webgpu_embedding_test PRIVATE upsweep_test_application)

find_file(UPSWEEP_VULKAN_LOADER libvulkan.so.1 PATH_SUFFIXES lib lib/${CMAKE_LIBRARY_ARCHITECTURE}
          PATHS ${CMAKE_PREFIX_PATH} /usr)
if(NOT UPSWEEP_VULKAN_LOADER)
  message(WARNING "The Vulkan loader was not found, so the tests of a driver's faults will not run")
  return()
endif()
add_library(faulty_vulkan SHARED faulty_vulkan.cpp)
set_target_properties(faulty_vulkan PROPERTIES OUTPUT_NAME vulkan SOVERSION 1 CXX_VISIBILITY_PRESET default)
target_include_directories(faulty_vulkan PRIVATE ..)
target_compile_definitions(faulty_vulkan PRIVATE UPSWEEP_VULKAN_LOADER="${UPSWEEP_VULKAN_LOADER}")
target_link_libraries(faulty_vulkan PRIVATE ${CMAKE_DL_LIBS})

upsweep_add_test(webgpu_faults faults_test.cpp)
add_dependencies(webgpu_faults_test faulty_vulkan)
target_compile_definitions(webgpu_faults_test PRIVATE
  UPSWEEP_FAULTY_VULKAN="$<TARGET_FILE:faulty_vulkan>")
target_link_libraries(webgpu_faults_test PRIVATE upsweep_test_application ${CMAKE_DL_LIBS})
