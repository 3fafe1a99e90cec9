#pragma once

// Runs the passes of aggregations.cuh. Where a slab's table fits in shared memory, one block does
// it all. Otherwise each pass is a launch, of atomic.cuh or over sorted rows, and a last one
// writes the results.

#include "scatter/aggregations.cuh"
#include "scatter/atomic.cuh"
#include "scatter/local.cuh"
#include "scatter/runs.cuh"

template <class Aggregation, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    aggregate_local(const __grid_constant__ Indexing indexing, Check check, const Slabs slabs,
                    PassSources<T> sources, const Aggregation aggregation) {
  wait_for_previous_kernel();
  if (!indexing.may_write(check)) return;
  const u32 size = slabs.own_destinations();
  sources.table = reinterpret_cast<u64*>(dynamic_shared_memory());
  sources.destinations = size;
  for (u32 at = threadIdx.x; at < Aggregation::words * size; at += scatter_threads)
    sources.table[at] = 0;
  __syncthreads();

  const auto for_each_update = [&](auto visit) {
    slabs.for_each_update(indexing, sources.updates, visit);
  };
  const auto pass = [&]<class Accumulator>(const Accumulator& accumulator) {
    accumulate_in_block(accumulator, sources.table + Accumulator::first_word * size, size,
                        for_each_update);
  };
  pass(typename Aggregation::First(sources));
  if constexpr (Aggregation::words > 1) pass(typename Aggregation::Second(sources));
  if constexpr (requires { typename Aggregation::Third; })
    pass(typename Aggregation::Third(sources));

  if constexpr (Aggregation::for_each_update) {
    for_each_update([&](u32 number, T update, u64 position) {
      aggregation.output[position] = aggregation.result(sources, number, update);
    });
  } else {
    for (u32 number = threadIdx.x; number < size; number += scatter_threads)
      aggregation.write(indexing, sources, number, slabs.first_destination() + number);
  }
}

/// One pass. A thread takes one of the `width` columns of `run_radix` sorted rows, however many
/// runs those are. Only its first and last run can be another thread's too, and so need atomics.
template <class Accumulator, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    aggregate_rows(const __grid_constant__ Indexing indexing,
                   const Runs<typename Indexing::Offset> runs, const PassSources<T> sources,
                   i64 width) {
  using Offset = typename Indexing::Offset;
  constexpr int batch = 8;
  wait_for_previous_kernel();
  if (indexing.failed()) return;
  const Accumulator accumulator(sources);
  const Record<Offset>* records = runs.records();
  grid_stride((runs.count + run_radix - 1) / run_radix * width, [&](i64 at) {
    const Offset begin = Offset(at / width) * run_radix;
    const Offset end = lesser<Offset>(begin + run_radix, Offset(runs.count));
    const auto column = Offset(at % width);
    const Offset first_key = records[begin].key;
    Offset key = first_key;
    typename Accumulator::Entry entry{};
    const auto flush = [&](bool is_shared) {
#pragma unroll
      for (int w = 0; w < Accumulator::words; ++w) {
        u64& word = sources.word(Accumulator::first_word + w, u64(key) * width + column);
        if (is_shared) {
          accumulate_global<Accumulator>(&word, entry[w], false);
        } else {
          word = entry[w];
        }
      }
      entry = {};
    };
#pragma unroll 1
    for (Offset first = begin; first < end; first += batch) {
      Record<Offset> own[batch];
      T updates[batch];
#pragma unroll
      for (u32 i = 0; i < batch; ++i) {
        own[i] = records[lesser<Offset>(first + i, end - 1)];
        own[i].position = own[i].position * Offset(width) + column;
        updates[i] = indexing.update(sources.updates, own[i].position);
      }
      issue_loads();
#pragma unroll
      for (u32 i = 0; i < batch; ++i) {
        if (first + i >= end) break;
        if (own[i].key != key) flush(key == first_key);
        key = own[i].key;
        Accumulator::merge(
            entry, accumulator.encode(updates[i], own[i].position, u64(key) * width + column));
      }
    }
    flush(true);
  });
}

template <class Aggregation, class T, class Indexing>
__global__ void aggregate_finalize(const __grid_constant__ Indexing indexing,
                                   const PassSources<T> sources, const Aggregation aggregation) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (indexing.report_failure()) return;
  if constexpr (Aggregation::for_each_update) {
    grid_stride<Offset>(
        indexing.layout.count,
        [&](Offset at) {
          const Update<T, Offset> update = indexing.load(sources.updates, at);
          return aggregation.result(sources, update.destination, update.value);
        },
        [&](Offset at, T result) { aggregation.output[at] = result; });
  } else {
    grid_stride(sources.destinations,
                [&](i64 at) { aggregation.write(indexing, sources, at, at); });
  }
}
