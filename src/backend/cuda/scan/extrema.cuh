#pragma once

// Running minima or maxima with their positions, in one launch, for calls so small that a second
// launch would cost more than the work. A warp takes a sequence, and each lane a run of its steps:
// it totals them, the warp scans those totals, and it goes through them again.

#include "common/warp.cuh"
#include "rules/rules.cuh"
#include "segment/offsets.cuh"

/// Two rules side by side. The values do not follow from the positions, for which -0 equals +0.
template <class Values, class Positions>
struct Both : BasicRule {
  struct Total {
    typename Values::Total value;
    typename Positions::Total position;
  };

  static Total identity() { return {Values::identity(), Positions::identity()}; }
  static Total combine(const Total& left, const Total& right) {
    return {Values::combine(left.value, right.value),
            Positions::combine(left.position, right.position)};
  }
};

/// Without offsets, `segments` gives only the extents, and each axis is one segment.
template <class Values, class Positions, class T, bool HasOffsets>
__global__ void __launch_bounds__(segment_threads)
    scan_extrema(const Segments segments, const __grid_constant__ OffsetCheck check, const T* input,
                 T* values, i64* positions) {
  using Rule = Both<Values, Positions>;
  using Total = typename Rule::Total;
  wait_for_previous_kernel();
  if (HasOffsets && !check.passes(segments)) return;
  const i64 number = (i64(blockIdx.x) * segment_threads + threadIdx.x) / warp_size;
  const i64 inner = segments.inner;
  if (number >= segments.outer * segments.count * inner) return;
  const Part part = HasOffsets
                        ? Part::of(segments, number)
                        : Part(segments, number / inner, 0, 0, segments.length, number % inner);

  const int share = int(part.length + warp_size - 1) / warp_size;
  const int first = lane_index() * share;
  const int end = lesser(first + share, int(part.length));
  // Calls `visit(place, total)` after each of this lane's steps.
  const auto walk = [&](Total total, auto visit) {
    for (int step = first; step < end; step += leaf_size) {
      T elements[leaf_size];
#pragma unroll
      for (int i = 0; i < leaf_size; ++i)
        elements[i] = input[part.element + lesser(step + i, end - 1) * inner];
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) {
        if (step + i >= end) break;
        total = Rule::combine(total, {Values::key_of(typename Values::Term(elements[i])),
                                      Positions::lift(elements[i], part.start + step + i)});
        visit(part.element + (step + i) * inner, total);
      }
    }
    return total;
  };

  Total before = Rule::identity();
  warp_tree<Rule, warp_size>(walk(before, [](i64, const Total&) {}),
                             [&](int level, const Total& sibling) {
                               if ((lane_index() >> level & 1) != 0)
                                 before = Rule::combine(sibling, before);
                             });
  walk(before, [&](i64 at, const Total& total) {
    values[at] = Values::template finish<T>(total.value, 1);
    positions[at] = Positions::template finish<i64>(total.position, 1);
  });
}
