#pragma once

#include "common/grid.cuh"

/// Reverses the middle axis of [outer, length, inner] in place. A thread swaps two words.
template <class Word>
__global__ void flip_rows(Word* words, const Extents extents) {
  wait_for_previous_kernel();
  const i64 half = extents.length / 2 * extents.inner;
  grid_stride(extents.outer * half, [&](i64 at) {
    Word* slab = words + at / half * extents.length * extents.inner;
    const i64 front = at % half;
    const i64 back = front + (extents.length - 1 - 2 * (front / extents.inner)) * extents.inner;
    const Word kept = slab[front];
    slab[front] = slab[back];
    slab[back] = kept;
  });
}
