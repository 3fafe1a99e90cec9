#include "core/strides.hpp"

#include <algorithm>
#include <numeric>

namespace upsweep {
namespace {

/// Whether `compare(stride, reach)` for any axis, where the smaller strides span `reach` elements.
template <class Compare>
bool any_stride(const Shape& shape, std::span<const std::int64_t> strides, Compare compare) {
  if (strides.empty()) return false;
  std::vector<std::size_t> axes = axes_by_stride(strides);
  std::ranges::reverse(axes);
  std::int64_t reach = 1;
  for (const std::size_t axis : axes) {
    if (shape[axis] > 1 && compare(strides[axis], reach)) return true;
    reach += (shape[axis] - 1) * strides[axis];
  }
  return false;
}

}  // namespace

Strides full_strides(const Shape& shape, std::span<const std::int64_t> strides) {
  if (!strides.empty()) return {strides.begin(), strides.end()};
  Strides dense(shape.rank());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.rank(); axis-- > 0;
       stride *= std::max<std::int64_t>(shape[axis], 1))
    dense[axis] = stride;
  return dense;
}

bool is_dense(const Shape& shape, std::span<const std::int64_t> strides) {
  if (shape.element_count() == 0) return true;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.rank(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != stride) return false;
  }
  return true;
}

std::int64_t extent_in_memory(const Shape& shape, std::span<const std::int64_t> strides) {
  if (strides.empty() || shape.element_count() == 0) return shape.element_count();
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

bool has_gaps(const Shape& shape, std::span<const std::int64_t> strides) {
  return any_stride(shape, strides, std::greater());
}

bool may_overlap_itself(const Shape& shape, std::span<const std::int64_t> strides) {
  return any_stride(shape, strides, std::less());
}

bool broadcasts(const Shape& from, const Shape& to) {
  return from.rank() <= to.rank() && std::equal(from.begin(), from.end(), to.end() - from.rank(),
                                                [](std::int64_t own, std::int64_t wanted) {
                                                  return own == 1 || own == wanted;
                                                });
}

Strides broadcast_strides(const Shape& from, std::span<const std::int64_t> strides,
                          const Shape& to) {
  Strides result = full_strides(from, strides);
  for (std::size_t axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] == 1) result[axis] = 0;
  }
  result.insert(result.begin(), to.rank() - from.rank(), 0);
  return result;
}

std::vector<std::size_t> axes_by_stride(std::span<const std::int64_t> strides) {
  std::vector<std::size_t> axes(strides.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](std::size_t axis) { return std::pair(-strides[axis], axis); });
  return axes;
}

}  // namespace upsweep
