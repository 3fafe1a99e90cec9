# Stand-ins for NVIDIA's two libraries. With their folder on LD_LIBRARY_PATH, any program that uses
# Upsweep runs the CUDA kernels' own source on the host.
set(CMAKE_CXX_VISIBILITY_PRESET default)
add_library(emulated_driver SHARED driver.cpp grid.cpp)
add_library(emulated_nvrtc SHARED nvrtc.cpp)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(emulated_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 12)
target_include_directories(emulated_driver PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_driver PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
if(UPSWEEP_SANITIZE) # Like the real libraries, these have types of their own for their handles.
  target_compile_options(emulated_driver PRIVATE -fno-sanitize=function)
  target_compile_options(emulated_nvrtc PRIVATE -fno-sanitize=function)
endif()
# The checked longjmp refuses to switch stacks.
set_source_files_properties(grid.cpp PROPERTIES COMPILE_OPTIONS "-O1;-U_FORTIFY_SOURCE;-fno-sanitize=all")
target_compile_definitions(emulated_nvrtc PRIVATE
  UPSWEEP_EMULATOR_COMPILER="${CMAKE_CXX_COMPILER}"
  UPSWEEP_EMULATOR_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}"
  UPSWEEP_EMULATOR_KERNELS="${CMAKE_CURRENT_BINARY_DIR}/kernels")

add_library(kernels_on_host OBJECT all_kernels.cpp)
target_include_directories(kernels_on_host PRIVATE . ${PROJECT_SOURCE_DIR}/src/backend/cuda)
target_compile_options(kernels_on_host PRIVATE -Wno-unknown-pragmas -Wno-pedantic)
