find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

set(sources
  simd/index.cpp simd/move.cpp simd/reduce_float.cpp simd/reduce_integer.cpp simd/scan.cpp
  backend.cpp flip.cpp isa.cpp pool.cpp staging.cpp
  reduce.cpp reduce_plan.cpp scan.cpp scan_plan.cpp
  scatter.cpp scatter_call.cpp scatter_partitioned.cpp scatter_rows.cpp scatter_rules.cpp
  scatter_tables.cpp)
target_sources(upsweep PRIVATE ${sources})
target_link_libraries(upsweep PRIVATE hwy::hwy Threads::Threads)

# Honours `#pragma omp simd`, and needs no OpenMP runtime.
set_source_files_properties(${sources} TARGET_DIRECTORY upsweep
  PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
