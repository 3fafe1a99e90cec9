#pragma once

// PyTorch's `alpha`, which comes before the scatter so that the other kernels need not know it.

#include "common/grid.cuh"

template <class T>
__global__ void scale_updates(const T* updates, T* scaled, i64 count,
                              const Padded<Widened<T>> factor) {
  wait_for_previous_kernel();
  grid_stride<u64>(
      count, [&](u64 at) { return updates[at]; },
      [&](u64 at, T update) { scaled[at] = T(Widened<T>(update) * factor.value); });
}
