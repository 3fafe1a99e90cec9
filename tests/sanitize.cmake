# Instrumented code takes many times longer to optimise than these tests take to run. So with Clang,
# a sanitized build optimises only the kernels and the loops that draw inputs and check results, with
# the fast code generator. It parses the heavy headers once.

upsweep_targets_under(${PROJECT_SOURCE_DIR} targets)

file(CONFIGURE OUTPUT no_code.cpp CONTENT "")
add_library(upsweep_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/no_code.cpp)
target_link_libraries(upsweep_headers PRIVATE fmt::fmt)
target_precompile_headers(upsweep_headers PRIVATE
  <algorithm> <array> <bit> <charconv> <chrono> <cmath> <filesystem> <fstream> <functional> <future>
  <map> <memory> <mutex> <numeric> <optional> <random> <ranges> <set> <span> <string> <thread>
  <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# -Xclang outranks the levels that single targets and files ask for.
set(unoptimised "SHELL:-Xclang -O0" "SHELL:-Xclang -fno-validate-pch")
target_compile_options(upsweep_headers PRIVATE ${unoptimised})
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "EXECUTABLE|STATIC_LIBRARY|OBJECT_LIBRARY")
    target_compile_options(${target} PRIVATE ${unoptimised})
    target_precompile_headers(${target} REUSE_FROM upsweep_headers)
  endif()
endforeach()

if(NOT UPSWEEP_SANITIZE STREQUAL "thread")
  set(hot src/core/types.cpp src/backend/reference/scan.cpp src/backend/reference/scatter.cpp
          src/verify/verify.cpp src/verify/wide.cpp tests/support/trial.cpp tools/formats/fill.cpp)
  list(TRANSFORM hot PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB kernels ${PROJECT_SOURCE_DIR}/src/backend/cpu/simd/*.cpp)
  set(folders ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/tools/formats)
  set_property(SOURCE ${hot} ${kernels} DIRECTORY ${folders} APPEND PROPERTY COMPILE_OPTIONS
               -Xclang -O1 -fno-unroll-loops -mllvm=-fast-isel -mllvm=-optimize-regalloc=false)
  # Unoptimised kernels copy each vector through memory at every step, and each copy is checked.
  # Ending that takes little compile time, as long as nothing is inlined. Loops then stay scalar.
  set_property(SOURCE ${kernels} DIRECTORY ${folders} APPEND PROPERTY COMPILE_OPTIONS
               -fno-inline-functions -Wno-pass-failed)
endif()

# No test runs this benchmark.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}
               CALL set_target_properties overheads PROPERTIES EXCLUDE_FROM_ALL ON)
