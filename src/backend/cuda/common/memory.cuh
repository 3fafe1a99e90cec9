#pragma once

// Clearing and copying. Unlike the driver's own, these can depend on a condition, and can be
// launched while the kernel before them is still running.

#include "common/grid.cuh"

template <int Bytes>
__global__ void clear(Vector<u32, Bytes / 4>* words, i64 count, const Condition condition) {
  wait_for_previous_kernel();
  if (condition.holds()) grid_stride(count, [&](i64 i) { words[i] = {}; });
}

/// Both ends are aligned to a `Word`, but `bytes` need not be a multiple of its size.
template <class Word>
__global__ void copy(const Word* from, Word* to, i64 bytes, const Condition condition) {
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  const i64 words = bytes / i64(sizeof(Word));
  grid_stride<u64>(
      words, [&](u64 i) { return from[i]; }, [&](u64 i, const Word& word) { to[i] = word; });
  grid_stride(bytes % i64(sizeof(Word)), [&](i64 i) {
    reinterpret_cast<u8*>(to + words)[i] = reinterpret_cast<const u8*>(from + words)[i];
  });
}
