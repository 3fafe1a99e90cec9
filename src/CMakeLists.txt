add_library(upsweep STATIC
  core/host_memory.cpp core/shape.cpp core/strides.cpp core/types.cpp core/view.cpp
  core/platform/cgroups.cpp core/platform/${upsweep_system}.cpp
  ops/contract.cpp ops/layout.cpp ops/lower.cpp ops/operators.cpp ops/problem.cpp ops/schedule.cpp
  api/backends.cpp api/call.cpp api/capture.cpp api/copy.cpp api/cuda.cpp api/device.cpp
  api/inspect.cpp api/operators.cpp api/tensor.cpp api/webgpu.cpp
  verify/verify.cpp verify/wide.cpp)
add_library(upsweep::upsweep ALIAS upsweep)
target_compile_features(upsweep PUBLIC cxx_std_20)
target_include_directories(upsweep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                   PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(upsweep PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32 AND (UPSWEEP_INSTALL OR UPSWEEP_ONNXRUNTIME OR UPSWEEP_PYTHON))
  target_compile_definitions(upsweep PRIVATE UPSWEEP_EXPORTING)
endif()
target_compile_definitions(upsweep PRIVATE UPSWEEP_VERSION="${PROJECT_VERSION}")

# The macros of windows.h would reach the files that follow it in a group.
set_source_files_properties(core/platform/windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# GCC clears and copies a shape with x86 string instructions, whose start-up is a quarter of a small
# call's time.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(core/shape.cpp ops/contract.cpp ops/lower.cpp PROPERTIES
    COMPILE_OPTIONS -mstringop-strategy=libcall)
endif()

# For the command and the tests, which also use the library's internal headers.
add_library(upsweep_internal INTERFACE)
target_include_directories(upsweep_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(upsweep_internal INTERFACE upsweep fmt::fmt)

add_subdirectory(backend/common)
add_subdirectory(backend/cpu)
add_subdirectory(backend/cuda)
add_subdirectory(backend/reference)
add_subdirectory(backend/webgpu)
