#pragma once

#include "common/numbers.cuh"

/// The columns of a tensor [outer, length, inner] that one thread walks down: `Groups` vectors of
/// `Size` adjacent ones. A block's threads take adjacent vectors, and then the next group of them.
template <int Size, int Groups>
class ThreadColumns {
  static constexpr u32 stride = loop_threads * Size;

 public:
  explicit ThreadColumns(const Extents& of)
      : first_(i64(blockIdx.x) * stride * Groups + threadIdx.x * Size),
        groups_(int(clamp<i64>((of.outer * of.inner - first_ + stride - 1) / stride, 0, Groups))) {
    // One division serves all groups.
    const u32 more_slabs = stride / u32(lesser<i64>(of.inner, stride + 1));
    const i64 slab_gap = (of.length - 1) * of.inner;
    i64 column = first_ % of.inner;
    i64 start = first_ + first_ / of.inner * slab_gap;
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      starts_[group] = start;
      start += stride + more_slabs * slab_gap;
      column += stride - more_slabs * of.inner;
      if (column >= of.inner) {
        column -= of.inner;
        start += slab_gap;
      }
    }
  }

  /// Calls `visit(group, sequence, start)` for each vector that lies within the tensor, with its
  /// first column's number, and the offset of that column's first element.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      if (group < groups_) visit(group, first_ + group * stride, starts_[group]);
    }
  }

 private:
  i64 first_;
  int groups_;
  i64 starts_[Groups];
};
