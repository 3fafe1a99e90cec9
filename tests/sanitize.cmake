# Instrumented code takes many times longer to optimise than these tests take to run. So with Clang,
# a sanitized build optimises only the kernels and the loops that draw inputs and check results, with
# the fast code generator. It parses the heavy headers once.

include(precompiled_headers.cmake)
upsweep_targets_under(${PROJECT_SOURCE_DIR} targets)
upsweep_share_precompiled_headers(${targets})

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
