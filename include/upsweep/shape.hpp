#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "upsweep/export.hpp"

namespace upsweep {

/// The extents of a tensor. The default is a scalar: rank 0, one element.
class Shape {
 public:
  static constexpr std::size_t max_rank = 32;

  Shape() noexcept = default;
  /// Refuses a negative extent, a rank above `max_rank`, and a size that overflows.
  UPSWEEP_API explicit Shape(std::span<const std::int64_t> extents);
  Shape(std::initializer_list<std::int64_t> extents)
      : Shape(std::span<const std::int64_t>(extents.begin(), extents.size())) {}

  std::size_t rank() const noexcept { return rank_; }
  std::int64_t element_count() const noexcept { return count_; }
  std::int64_t operator[](std::size_t axis) const noexcept { return extents_[axis]; }
  const std::int64_t* begin() const noexcept { return extents_.data(); }
  const std::int64_t* end() const noexcept { return extents_.data() + rank_; }

  friend bool operator==(const Shape& a, const Shape& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::size_t rank_ = 0;
  std::int64_t count_ = 1;
  std::array<std::int64_t, max_rank> extents_{};
};

/// For each axis, how many elements lie from one position to the next. None may be negative. No
/// strides at all stand for those of a dense, row-major tensor.
using Strides = std::vector<std::int64_t>;

/// "[2, 3]"
UPSWEEP_API std::string to_string(const Shape& shape);

}  // namespace upsweep
