#pragma once

// A copy between strides. Threads follow the output's order in memory, so stores are coalesced, and
// the L2 cache serves the rest of each sector that a transpose reads.

#include "common/grid.cuh"

template <int Rank>
struct CopyAxes {
  i64 count;
  i64 extents[Rank];
  i64 from[Rank];
  i64 to[Rank];
};

/// `Offset` holds the count of elements.
template <class In, class Out, class Offset, int Rank>
__global__ void copy_strided(const In* input, Out* output,
                             const __grid_constant__ CopyAxes<Rank> axes) {
  struct Moved {
    i64 to;
    In value;
  };
  wait_for_previous_kernel();
  grid_stride<Offset>(
      axes.count,
      [&](Offset flat) {
        i64 from = 0;
        i64 to = 0;
#pragma unroll
        for (int axis = Rank - 1; axis >= 0; --axis) {
          const Offset at = axis > 0 ? flat % Offset(axes.extents[axis]) : flat;
          if (axis > 0) flat /= Offset(axes.extents[axis]);
          from += at * axes.from[axis];
          to += at * axes.to[axis];
        }
        return Moved{to, input[from]};
      },
      [&](Offset, Moved moved) {
        if constexpr (is_same<In, Out>) {
          output[moved.to] = moved.value;
        } else {
          output[moved.to] = saturate<Out>(moved.value);
        }
      });
}
