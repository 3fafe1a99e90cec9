#pragma once

// A histogram privatized down to the thread, for sequences with few destinations. Each thread has a
// table of them all in shared memory, so it needs no atomics, and any rule will do. Which updates a
// thread gets, and how the tables are combined, depend on the shapes alone.

#include "common/warp.cuh"
#include "scatter/indexing.cuh"

/// The updates are [slabs, length, inner]. A block takes `steps` of the length, for a strip of
/// `columns`. It has `ways` threads for each column, which take its steps in turn.
template <class Total>
struct PrivateTables {
  i64 inner;
  i64 columns;
  i64 ways;
  i64 pitch;  ///< Of the block's tables [slots, threads]. Whole warps, so each thread has its bank.
  i64 strips;
  i64 chunks;
  i64 steps;
  i64 destinations;
  Total* totals;  ///< [chunks, destinations]
};

template <class Rule, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads, 2)
    total_chunks(const __grid_constant__ Indexing indexing,
                 const PrivateTables<typename Rule::Total> tables, const T* updates) {
  using Total = typename Rule::Total;
  using Offset = typename Indexing::Offset;
  constexpr int batch = sizeof(T) == 8 || sizeof(Offset) == 8 ? 8 : 16;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  Total* table = reinterpret_cast<Total*>(dynamic_shared_memory());
  const u32 slots = u32(indexing.layout.slots);
  const u32 pitch = u32(tables.pitch);
  const u32 columns = u32(tables.columns);
  const u32 ways = u32(tables.ways);
  const Offset inner = Offset(tables.inner);
  const Offset first_column = Offset(blockIdx.x % u32(tables.strips)) * columns;
  const u32 chunk = blockIdx.x / u32(tables.strips) % u32(tables.chunks);
  const Offset slab = blockIdx.x / u32(tables.strips) / u32(tables.chunks);
  for (u32 slot = 0; slot < slots; ++slot) table[slot * pitch + threadIdx.x] = Rule::identity();

  const Offset column = first_column + threadIdx.x % columns;
  const Offset origin = slab * indexing.length() * inner + column;
  const Offset begin = Offset(chunk * tables.steps);
  const Offset end = column < inner ? lesser(begin + Offset(tables.steps), indexing.length()) : 0;
  for (Offset first = begin + threadIdx.x / columns; first < end; first += batch * ways) {
    Update<T, Offset> loaded[batch];
#pragma unroll
    for (u32 i = 0; i < batch; ++i) {
      const Offset step = lesser<Offset>(first + i * ways, end - 1);
      const Offset position = origin + step * inner;
      loaded[i] = {indexing.slot(position, step), indexing.streamed_update(updates, position)};
    }
    issue_loads();
    u32 bad = 0;
#pragma unroll
    for (u32 i = 0; i < batch; ++i) {
      if (first + i * ways >= end) break;
      // The scatter fails at a bad index, so it does not matter which total that goes to.
      const bool is_bad = loaded[i].destination == Indexing::invalid;
      bad |= u32{is_bad} << i;
      Total& total = table[(is_bad ? 0 : u32(loaded[i].destination)) * pitch + threadIdx.x];
      total = Rule::combine(total, total_of_one<Rule>(loaded[i].value));
    }
    if (bad != 0) indexing.note_bad(origin + (first + (__ffs(bad) - 1) * ways) * inner);
  }
  __syncthreads();

  for (u32 at = threadIdx.x; at < slots * columns; at += blockDim.x) {
    const u32 slot = at / columns;
    if (first_column + at % columns >= inner) continue;
    const Total* own = table + slot * pitch + at % columns;
    Total total = Rule::identity();
    // Each slot starts at another way, and so in another bank.
    u32 way = slot % ways;
#pragma unroll 8
    for (u32 k = 0; k < ways; ++k, way = way + 1 == ways ? 0 : way + 1) {
      total = Rule::combine(total, own[way * columns]);
    }
    const i64 destination = (i64(slab) * slots + slot) * inner + first_column + at % columns;
    tables.totals[chunk * tables.destinations + destination] = total;
  }
}

/// `Lanes` threads share each destination's chunks.
template <class Rule, class T, class Indexing, int Lanes>
__global__ void __launch_bounds__(scatter_threads)
    combine_chunks(const __grid_constant__ Indexing indexing,
                   const PrivateTables<typename Rule::Total> tables, const T* data, T* output) {
  using Total = typename Rule::Total;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  const i64 own = (i64(blockIdx.x) * scatter_threads + threadIdx.x) / Lanes;
  const i64 destination = lesser(own, tables.destinations - 1);
  const bool writes = own == destination && threadIdx.x % Lanes == 0;
  const T element = writes ? indexing.element(data, destination) : T{};

  Total total = Rule::identity();
  block_stride<8, Lanes>(
      0U, u32(tables.chunks), 1,
      [&](u32 chunk) { return tables.totals[chunk * tables.destinations + destination]; },
      [&](u32, const Total& part) { total = Rule::combine(total, part); });
  total = warp_tree<Rule, Lanes>(total);

  const bool keeps_bits = indexing.report_failure() || same_bits(total, Rule::identity());
  total = Rule::combine(total_of_one<Rule>(element), total);
  if (writes) output[destination] = keeps_bits ? element : Rule::template finish<T>(total, 1);
}
