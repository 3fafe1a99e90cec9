cmake_minimum_required(VERSION 3.25)
# The first macOS whose C++ runtime has memory resources.
set(CMAKE_OSX_DEPLOYMENT_TARGET 14.0 CACHE STRING "The oldest macOS to run on")
project(upsweep VERSION 0.1.0 LANGUAGES CXX)

option(UPSWEEP_WEBGPU "Build the WebGPU back end, on wgpu-native" ON)
option(UPSWEEP_CLI "Build the upsweep command" ${PROJECT_IS_TOP_LEVEL})
option(UPSWEEP_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(UPSWEEP_WERROR "Treat compiler warnings as errors" OFF)
option(UPSWEEP_FUZZ "Build libFuzzer programs for the file readers (needs Clang)" OFF)
option(UPSWEEP_FETCH "Fetch the libraries that are not found from conda-forge" ON)
set(UPSWEEP_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined")

# A program without a sanitizer's runtime cannot load a library that was built with it.
set(ships OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT UPSWEEP_SANITIZE)
  set(ships ON)
endif()
option(UPSWEEP_INSTALL "Add the rules for cmake --install and CPack" ${ships})
option(UPSWEEP_ONNXRUNTIME "Build the ONNX Runtime plugin" ${ships})
option(UPSWEEP_PYTHON "Build the Python package, where nanobind and NumPy are found" ${ships})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Serial order promises the bits of an unfused loop.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow
                    $<$<BOOL:${UPSWEEP_WERROR}>:-Werror>)
# A project that names no build type still wants fast kernels.
add_compile_options($<$<CONFIG:>:-O2>)

if(UPSWEEP_SANITIZE)
  add_compile_options(-fsanitize=${UPSWEEP_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${UPSWEEP_SANITIZE})
  # Clang's AddressSanitizer leaves the stack aligned to 32 bytes, and the code then crashes where it
  # passes an AVX-512 vector there.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-mllvm=-asan-realign-stack=64>)
endif()
if(UPSWEEP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Platform.cmake)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Dependencies.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Unity.cmake)

# The objects have one path whether or not this is the top project, so ccache serves both.
add_subdirectory(src ${CMAKE_BINARY_DIR}/upsweep-library)
if(UPSWEEP_CLI)
  add_subdirectory(tools/formats)
  add_subdirectory(tools/cli)
endif()

if(UPSWEEP_INSTALL OR UPSWEEP_ONNXRUNTIME OR UPSWEEP_PYTHON)
  include(${PROJECT_SOURCE_DIR}/cmake/SharedLibrary.cmake)
endif()
if(UPSWEEP_ONNXRUNTIME)
  add_subdirectory(bindings/onnxruntime)
endif()
if(UPSWEEP_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(UPSWEEP_INSTALL)
  include(${PROJECT_SOURCE_DIR}/cmake/Install.cmake)
endif()

if(UPSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_executable(overheads bench/overheads.cpp)
  target_link_libraries(overheads PRIVATE upsweep_internal)
endif()

upsweep_targets_under(${PROJECT_SOURCE_DIR} targets)
# Our own targets, and the runtime of nanobind, which is written to be compiled as one file.
list(FILTER targets INCLUDE REGEX "^upsweep|^nanobind|_test$")
foreach(target IN LISTS targets)
  upsweep_compile_together(${target})
endforeach()
