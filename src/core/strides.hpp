#pragma once

#include <cstdint>
#include <span>

#include "upsweep/export.hpp"
#include "upsweep/shape.hpp"

namespace upsweep {

/// `strides`, or if there are none, those of a dense tensor.
UPSWEEP_API Strides full_strides(const Shape& shape, std::span<const std::int64_t> strides = {});

/// Whether these full strides reach the elements in row-major order, with no gap and no repeat.
UPSWEEP_API bool is_dense(const Shape& shape, std::span<const std::int64_t> strides);

/// The elements of memory from a tensor's first to its last.
std::int64_t extent_in_memory(const Shape& shape, std::span<const std::int64_t> strides);

/// Whether some elements of memory between the first and the last are not the tensor's.
UPSWEEP_API bool has_gaps(const Shape& shape, std::span<const std::int64_t> strides);

/// Whether an axis's stride falls within the reach of the smaller ones, as it must for two
/// positions to share an element.
UPSWEEP_API bool may_overlap_itself(const Shape& shape, std::span<const std::int64_t> strides);

/// Whether NumPy's rule can repeat a tensor of shape `from` to fill `to`.
bool broadcasts(const Shape& from, const Shape& to);

/// The full strides of such a tensor, once it is repeated.
Strides broadcast_strides(const Shape& from, std::span<const std::int64_t> strides,
                          const Shape& to);

/// The axes from the largest stride to the smallest.
UPSWEEP_API std::vector<std::size_t> axes_by_stride(std::span<const std::int64_t> strides);

/// `values[order[i]]` for each i.
template <class Values>
std::vector<std::int64_t> permuted(const Values& values, std::span<const std::size_t> order) {
  std::vector<std::int64_t> result;
  result.reserve(order.size());
  for (const std::size_t axis : order) result.push_back(values[axis]);
  return result;
}

}  // namespace upsweep
