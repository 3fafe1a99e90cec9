#pragma once

// A sequence's tree is built from left to right, like a binary counter: for each set bit of the
// position there is one finished subtree, whose total waits at that level.

#include <algorithm>
#include <array>

#include "backend/cpu/simd/kernels.hpp"
#include "core/arithmetic.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {

/// Kernels overrun a plane by up to a vector at either end, so this much lies between two.
inline constexpr std::int64_t plane_margin = 64;

inline std::int64_t plane_bytes(const simd::Lanes& rule, std::int64_t width) {
  return round_up(width * bytes_of(rule.lane), 64) + plane_margin;
}

/// Where each level lies.
class Levels {
 public:
  /// One more than a length has bits, for a last subtree that is filled up, at least to a vector.
  static std::int64_t count(std::int64_t length) {
    return bit_width(std::max<std::int64_t>(length, simd::most_lanes)) + 1;
  }

  /// The most columns for which `room` bytes are enough.
  static std::int64_t widest(const simd::Lanes& rule, std::int64_t length, std::int64_t room) {
    const std::int64_t each = (room - plane_margin) / (count(length) * rule.planes);
    return (each - plane_margin) / 64 * 64 / bytes_of(rule.lane);
  }

  void place(std::byte* memory, const simd::Lanes& rule, std::int64_t length, std::int64_t width) {
    const std::int64_t plane = plane_bytes(rule, width);
    for (std::int64_t level = 0; level < count(length); ++level) {
      levels_[level] = {memory + plane_margin + level * rule.planes * plane, plane};
    }
  }

  simd::Carries& operator[](std::int64_t level) { return levels_[level]; }
  const simd::Carries* data() const { return levels_.data(); }

 private:
  std::array<simd::Carries, 64> levels_{};
};

}  // namespace upsweep::cpu
