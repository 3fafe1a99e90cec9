find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

set(sources
  simd/index.cpp simd/move.cpp simd/reduce_float.cpp simd/reduce_integer.cpp simd/scan.cpp
  backend.cpp isa.cpp pool.cpp scratch.cpp staging.cpp
  reduce/plan.cpp reduce/reduce.cpp
  scan/flip.cpp scan/plan.cpp scan/scan.cpp
  scatter/call.cpp scatter/partitioned.cpp scatter/rows.cpp scatter/rules.cpp scatter/scatter.cpp
  scatter/tables.cpp)
target_sources(upsweep PRIVATE ${sources})
target_link_libraries(upsweep PRIVATE hwy::hwy Threads::Threads)

# Honours `#pragma omp simd`, and needs no OpenMP runtime.
set_source_files_properties(${sources} TARGET_DIRECTORY upsweep
  PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
