#pragma once

// One pass of a stable LSD radix sort: count the digits of each tile, scan the counts (the scan
// family does that), and place each record.

#include "common/block.cuh"
#include "common/grid.cuh"

template <class Offset>
struct alignas(2 * sizeof(Offset)) Record {
  Offset key;
  Offset position;
};

struct Digit {
  template <class Offset>
  u32 of(Offset key) const {
    return u32(key >> int(shift)) & (values() - 1);
  }
  u32 values() const { return 1U << int(bits); }

  i64 shift;
  i64 bits;
};

/// `counts` is [digit, tile], so that its exclusive scan says where each tile's records go.
template <class Offset>
__global__ void __launch_bounds__(sort_threads)
    sort_count(const Record<Offset>* records, i64 count, const Digit digit, Offset* counts,
               const Condition condition) {
  constexpr int items = sort_items(sizeof(Offset));
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  __shared__ u32 histogram[sort_threads];
  const i64 first = i64(blockIdx.x) * sort_threads * items + threadIdx.x;
  Offset keys[items];
#pragma unroll
  for (int i = 0; i < items; ++i) {
    keys[i] = records[lesser(first + i * sort_threads, count - 1)].key;
  }
  histogram[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < items; ++i) {
    if (first + i * sort_threads < count) atomicAdd(&histogram[digit.of(keys[i])], 1U);
  }
  __syncthreads();
  if (threadIdx.x < digit.values()) {
    counts[i64(threadIdx.x) * gridDim.x + blockIdx.x] = histogram[threadIdx.x];
  }
}

/// The lanes whose digit is this lane's.
inline u32 lanes_with(u32 digit) {
  u32 peers = all_lanes;
#pragma unroll
  for (int bit = 0; bit < max_digit_bits; ++bit) {
    const bool set = (digit >> bit & 1) != 0;
    const u32 votes = __ballot_sync(all_lanes, set);
    peers &= set ? votes : ~votes;
  }
  return peers;
}

/// Sorts a tile in shared memory first, so that each digit's records leave side by side. `starts`
/// is null if there is only one tile.
template <class Offset>
__global__ void __launch_bounds__(sort_threads, 2)
    sort_place(const Record<Offset>* records, i64 count, const Digit digit, const Offset* starts,
               Record<Offset>* sorted, const Condition condition) {
  constexpr int items = sort_items(sizeof(Offset));
  constexpr int warps = sort_threads / warp_size;
  constexpr int tile_size = sort_threads * items;
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  __shared__ union {
    u16 ranks[warps][sort_threads];
    Record<Offset> records[tile_size];
  } shared;
  __shared__ Offset shifts[sort_threads];
  const int warp = threadIdx.x / warp_size;
  const u32 own_digit = threadIdx.x;
  const i64 first = i64(blockIdx.x) * tile_size;
  const int valid = int(lesser<i64>(count - first, tile_size));

  // Padding has the greatest digit and comes last, so it also sorts last.
  Record<Offset> mine[items];
#pragma unroll
  for (int i = 0; i < items; ++i) {
    const int at = (warp * items + i) * warp_size + lane_index();
    mine[i] = at < valid ? records[first + at] : Record<Offset>{~Offset{0}, 0};
  }
  const bool has_start = starts != nullptr && own_digit < digit.values();
  const Offset start = has_start ? starts[i64(own_digit) * gridDim.x + blockIdx.x] : 0;
  for (int w = 0; w < warps; ++w) shared.ranks[w][own_digit] = 0;
  __syncthreads();

  // Each record's rank among those of its digit in its warp.
  u32 ranks[items];
#pragma unroll
  for (int i = 0; i < items; ++i) {
    const u32 value = digit.of(mine[i].key);
    const u32 peers = lanes_with(value);
    const u32 earlier = __popc(peers & ((1U << lane_index()) - 1));
    u16& seen = shared.ranks[warp][value];
    ranks[i] = seen + earlier;
    __syncwarp();
    if (earlier == 0) seen = u16(ranks[i] + __popc(peers));
    __syncwarp();
  }
  __syncthreads();

  // Where each warp's records of this thread's digit start in the sorted tile.
  u32 total = 0;
  for (int w = 0; w < warps; ++w) total += shared.ranks[w][own_digit];
  u32 place = exclusive_block_sum<sort_threads>(total);
  shifts[own_digit] = has_start ? start - place : 0;
  for (int w = 0; w < warps; ++w) {
    const u32 in_warp = shared.ranks[w][own_digit];
    shared.ranks[w][own_digit] = u16(place);
    place += in_warp;
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < items; ++i) ranks[i] += shared.ranks[warp][digit.of(mine[i].key)];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < items; ++i) shared.records[ranks[i]] = mine[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < items; ++i) {
    const u32 at = i * sort_threads + threadIdx.x;
    const Record<Offset> record = shared.records[at];
    if (int(at) < valid) sorted[Offset(shifts[digit.of(record.key)] + at)] = record;
  }
}
