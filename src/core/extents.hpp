#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>

#include "upsweep/shape.hpp"

namespace upsweep {

using AxisSet = std::bitset<Shape::max_rank>;

/// A shape under construction. It never allocates, which keeps small calls cheap.
class ShapeBuilder {
 public:
  void push(std::int64_t extent) { extents_[rank_++] = extent; }
  std::int64_t& back() { return extents_[rank_ - 1]; }
  std::size_t rank() const { return rank_; }
  Shape shape() const { return Shape(std::span(extents_.data(), rank_)); }

 private:
  std::size_t rank_ = 0;
  std::array<std::int64_t, 2 * Shape::max_rank> extents_;  // Shape refuses what is too long.
};

/// The product of the extents of axes `first` to before `last`.
inline std::int64_t extent_product(const Shape& shape, std::size_t first, std::size_t last) {
  std::int64_t product = 1;
  for (std::size_t axis = first; axis < last; ++axis) product *= shape[axis];
  return product;
}

inline Shape with_extent(const Shape& shape, std::size_t axis, std::int64_t extent) {
  ShapeBuilder changed;
  for (std::size_t d = 0; d < shape.rank(); ++d) changed.push(d == axis ? extent : shape[d]);
  return changed.shape();
}

/// The coordinates of a flat position, as "[1, 0]".
inline std::string position_text(const Shape& shape, std::int64_t flat) {
  ShapeBuilder position;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    position.push(flat / extent_product(shape, axis + 1, shape.rank()) % shape[axis]);
  }
  return to_string(position.shape());
}

}  // namespace upsweep
