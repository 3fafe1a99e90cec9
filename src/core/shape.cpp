#include "upsweep/shape.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace upsweep {

Shape::Shape(std::span<const std::int64_t> extents) : rank_(extents.size()) {
  if (rank_ > max_rank) fail_argument("rank {} is above the limit of {}", rank_, max_rank);
  // Leaves room to count the bytes of any type. Zeros are skipped, so that every product of some
  // of the extents fits too.
  constexpr std::int64_t limit = std::int64_t{1} << 58;
  std::int64_t nonzero = 1;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const std::int64_t extent = extents_[axis] = extents[axis];
    if (extent < 0) fail_argument("shape [{}] has a negative extent", fmt::join(extents, ", "));
    if (__builtin_mul_overflow(nonzero, std::max<std::int64_t>(extent, 1), &nonzero) ||
        nonzero > limit) {
      fail_argument("the size of shape [{}] overflows the limit of 2^58 elements",
                    fmt::join(extents, ", "));
    }
    count_ *= extent;
  }
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

}  // namespace upsweep
