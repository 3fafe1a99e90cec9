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

/// Calls `use(i, load(i))` for each i from `begin` to before `end`, with `Items` loads in flight.
/// `load` should not branch, or each would wait for the one before. Each group of `Threads` takes
/// the first tile of the range, and one in every `blocks` after it.
template <int Items = scatter_items, int Threads = scatter_threads, class Offset, class Load,
          class Use>
void block_stride(Offset begin, Offset end, u32 blocks, Load load, Use use) {
  constexpr Offset tile = Threads * Items;
  const u32 thread = Threads < scatter_threads ? threadIdx.x % Threads : threadIdx.x;
  for (Offset first = begin + thread; first < end; first += blocks * tile) {
    decltype(load(first)) loaded[Items];
#pragma unroll
    for (u32 i = 0; i < Items; ++i) loaded[i] = load(lesser<Offset>(first + i * Threads, end - 1));
    issue_loads();
#pragma unroll
    for (u32 i = 0; i < Items; ++i) {
      if (first + i * Threads < end) use(first + i * Threads, loaded[i]);
    }
  }
}

/// The same for each i below `count`, shared among all blocks.
template <class Offset, int Items = scatter_items, class Load, class Use>
void grid_stride(i64 count, Load load, Use use) {
  const Offset begin = Offset(blockIdx.x) * scatter_threads * Items;
  block_stride<Items>(begin, Offset(count), gridDim.x, load, use);
}

/// Sets a flag if any thread of the block asks for it. Stores to one address would queue.
inline void raise_if_any(u32* flag, bool raise) {
  if (__syncthreads_or(raise) != 0 && threadIdx.x == 0) *flag = 1;
}
