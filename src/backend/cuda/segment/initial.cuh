#pragma once

// PyTorch's `initial`, which comes after the reduction so that the other kernels need not know it.

#include "rules/rules.cuh"
#include "segment/offsets.cuh"

/// For a mean, `Rule` is that of a sum, and each result gets its share of `initial`.
template <class Rule, class T, bool IsMean>
__global__ void combine_initial(const Segments segments, T* results,
                                const Padded<Widened<T>> initial) {
  using Float = Widened<T>;
  wait_for_previous_kernel();
  grid_stride(segments.outer * segments.count * segments.inner, [&](i64 sequence) {
    Float result = Float(results[sequence]);
    Float term = initial.value;
    if constexpr (IsMean) {
      const i64 length = Part::of(segments, sequence).length;
      if (length == 0) result = 0;
      term /= Float(greater<i64>(length, 1));
    }
    const auto total = Rule::step(Rule::step(Rule::identity(), result), term);
    results[sequence] = Rule::template finish<T>(total, 1);
  });
}
