#pragma once

#include "common/warp.cuh"
#include "rules/integer.cuh"

/// The sum of the values of all earlier threads in the block. It has one barrier, and there must be
/// another before the next call.
template <int Threads, class Word>
Word exclusive_block_sum(Word value) {
  __shared__ Word warp_totals[Threads / warp_size];
  const int warp = threadIdx.x / warp_size;
  Word before = 0;
  const Word total = warp_tree<WrappingSum<Word>, warp_size>(value, [&](int bit, Word sibling) {
    if (lane_index() >> bit & 1) before += sibling;
  });
  if (lane_index() == 0) warp_totals[warp] = total;
  __syncthreads();
  for (int earlier = 0; earlier < warp; ++earlier) before += warp_totals[earlier];
  return before;
}
