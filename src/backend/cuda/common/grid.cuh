#pragma once

// Kernels that stride over their work, and that the device may decide to skip.

#include "common/numbers.cuh"

/// Lets a kernel depend on what an earlier one found, with no wait on the host.
struct Condition {
  bool holds() const { return flag == nullptr || (*flag != 0) == (wanted != 0); }

  const u32* flag;  ///< Null for a kernel that always runs.
  u64 wanted;
};

inline bool is_first_thread() { return blockIdx.x == 0 && threadIdx.x == 0; }

/// Calls `work(i)` for each i below `count`.
template <class Work>
void grid_stride(i64 count, Work work) {
  const i64 stride = i64(gridDim.x) * scatter_threads;
  for (i64 i = i64(blockIdx.x) * scatter_threads + threadIdx.x; i < count; i += stride) work(i);
}

/// Calls `use(i, load(i))` for each i from `begin` to before `end`, with several loads in flight.
/// This block takes the first tile of them, and one in every `blocks` after it.
template <class Offset, class Load, class Use>
void block_stride(Offset begin, Offset end, u32 blocks, Load load, Use use) {
  constexpr Offset tile = scatter_threads * scatter_items;
  for (Offset first = begin + threadIdx.x; first < end; first += blocks * tile) {
    decltype(load(first)) loaded[scatter_items];
#pragma unroll
    for (u32 i = 0; i < scatter_items; ++i) {
      loaded[i] = load(lesser<Offset>(first + i * scatter_threads, end - 1));
    }
#pragma unroll
    for (u32 i = 0; i < scatter_items; ++i) {
      if (first + i * scatter_threads < end) use(first + i * scatter_threads, loaded[i]);
    }
  }
}

/// The same for each i below `count`, shared among all blocks.
template <class Offset, class Load, class Use>
void grid_stride(i64 count, Load load, Use use) {
  const Offset begin = Offset(blockIdx.x) * scatter_threads * scatter_items;
  block_stride(begin, Offset(count), gridDim.x, load, use);
}

/// Sets a flag if any thread of the block asks for it. Stores to one address would queue.
inline void raise_if_any(u32* flag, bool raise) {
  if (__syncthreads_or(raise) != 0 && threadIdx.x == 0) *flag = 1;
}
