#pragma once

// The numbers that define the default order, which every back end must share. docs/numerics.md
// describes that order, and the reference back end is its definition.

#include <cstdint>
#include <type_traits>

namespace upsweep::ops {

/// A sequence up to this length is folded from left to right, since regrouping would gain nothing.
inline constexpr std::int64_t short_sequence_limit = 64;
/// So is a Scan of up to this many steps, which ONNX defines as a loop.
inline constexpr std::int64_t short_scan_limit = 2048;

/// Float32 rounds products near 1 with a bias, so longer sequences than this are multiplied with
/// more precision. So many roundings come to 0.4% at worst.
inline constexpr std::int64_t float32_product_limit = 1 << 16;

/// Where the sum in a mean or a logarithm is not finite, it is taken again of the terms times this.
inline constexpr float overflow_scale = 0x1p-64F;
/// In that second sum, smaller terms count as +0. No partial sum is then subnormal, so a device
/// that flushes subnormals gives the same bits.
inline constexpr float least_scaled_term = 0x1p-39F;

/// A step of LinearScan is in range if |a| <= 1 and |b| is at most this, and so is an initial state
/// of at most this. No sequence of such steps can overflow, however it is grouped.
template <class T>
inline constexpr T affine_input_limit =
    static_cast<T>(std::is_same_v<T, double> ? 0x1p960 : 0x1p64);

}  // namespace upsweep::ops
