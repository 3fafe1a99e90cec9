#pragma once

// Sklansky's scan, the one order of float sums. Each function works on `length` rows of `width`
// values, and each column is a sequence.

#include <cstdint>

#include "core/arithmetic.hpp"

namespace upsweep::reference {

template <class T>
void add_row(T* to, const T* left, std::int64_t width) {
  for (std::int64_t i = 0; i < width; ++i) to[i] = left[i] + to[i];
}

/// Replaces each row by its prefix sum.
template <class T>
void prefix_sums(T* rows, std::int64_t length, std::int64_t width) {
  if (length <= 1) return;
  const std::int64_t half = bit_floor(length - 1);
  prefix_sums(rows, half, width);
  prefix_sums(rows + half * width, length - half, width);
  for (std::int64_t row = half; row < length; ++row)
    add_row(rows + row * width, rows + (half - 1) * width, width);
}

/// The additions of `prefix_sums` that the last row depends on. They form a pairwise tree.
template <class T>
void last_prefix_sum(T* rows, std::int64_t length, std::int64_t width) {
  if (length <= 1) return;
  const std::int64_t half = bit_floor(length - 1);
  last_prefix_sum(rows, half, width);
  last_prefix_sum(rows + half * width, length - half, width);
  add_row(rows + (length - 1) * width, rows + (half - 1) * width, width);
}

}  // namespace upsweep::reference
