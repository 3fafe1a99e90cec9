target_sources(upsweep PRIVATE
  simd/index.cpp simd/keys.cpp simd/move.cpp simd/packing.cpp simd/reduce_float.cpp
  simd/reduce_integer.cpp simd/scan.cpp simd/scatter.cpp simd/short_sums.cpp
  backend.cpp copy.cpp isa.cpp pool.cpp positions.cpp scratch.cpp staging.cpp strided.cpp
  reduce/call.cpp reduce/in_order.cpp reduce/reduce.cpp reduce/tree.cpp reduce/tree_plan.cpp
  scan/flip.cpp scan/plan.cpp scan/scan.cpp
  scatter/call.cpp scatter/partitioned.cpp scatter/private_tables.cpp scatter/rows.cpp
  scatter/scatter.cpp scatter/tables.cpp scatter/updates.cpp segment/batch.cpp segment/reducer.cpp
  segment/scanner.cpp segment/segment.cpp)
target_link_libraries(upsweep PRIVATE hwy::hwy)

# Honours `#pragma omp simd`, and needs no OpenMP runtime.
target_compile_options(upsweep PRIVATE -fopenmp-simd)
