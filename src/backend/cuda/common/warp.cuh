#pragma once

// Pairwise trees across the lanes of a warp.

#include "common/numbers.cuh"

inline constexpr u32 all_lanes = ~0U;

inline int lane_index() { return threadIdx.x % warp_size; }

/// A value of any type, as the 32-bit words that shuffles move.
template <class T>
struct Words {
  static constexpr int count = sizeof(T) / 4;
  u32 words[count];
};

template <class T>
bool same_bits(const T& a, const T& b) {
  bool same = true;
#pragma unroll
  for (int i = 0; i < Words<T>::count; ++i) {
    same &= bit_cast<Words<T>>(a).words[i] == bit_cast<Words<T>>(b).words[i];
  }
  return same;
}

template <class T>
T shuffle_xor(const T& value, int distance) {
  auto parts = bit_cast<Words<T>>(value);
#pragma unroll
  for (u32& word : parts.words) word = __shfl_xor_sync(all_lanes, word, distance);
  return bit_cast<T>(parts);
}

/// A butterfly: each aligned group of `Width` lanes gets the pairwise total of its values. On the
/// way it calls `visit(level, sibling)` with the total of the 2^level lanes beside this lane's own.
template <class Rule, int Width, class Visit>
typename Rule::Total warp_tree(typename Rule::Total total, Visit visit) {
#pragma unroll
  for (int level = 0; level < log2_of(Width); ++level) {
    const auto sibling = shuffle_xor(total, 1 << level);
    visit(level, sibling);
    const bool on_right = !Rule::commutes && (lane_index() >> level & 1) != 0;
    total = on_right ? Rule::combine(sibling, total) : Rule::combine(total, sibling);
  }
  return total;
}

template <class Rule, int Width>
typename Rule::Total warp_tree(typename Rule::Total total) {
  return warp_tree<Rule, Width>(total, [](int, const auto&) {});
}
