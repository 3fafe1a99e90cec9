#include "upsweep/view.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/strides.hpp"

namespace upsweep::detail {

void check_view(const void* data, DType dtype, const Shape& shape) {
  if (dtype > DType::boolean) fail_argument("{} is not a DType", static_cast<int>(dtype));
  if (shape.element_count() == 0) return;
  if (data == nullptr) fail_argument("a view of shape {} has no data", to_string(shape));
  if ((reinterpret_cast<std::uintptr_t>(data) & (size_of(dtype) - 1)) != 0) {
    fail_argument("{} data must be aligned to {} bytes", name_of(dtype), size_of(dtype));
  }
}

Strides checked_strides(const Shape& shape, Strides strides) {
  if (strides.empty()) return strides;
  if (strides.size() != shape.rank()) {
    fail_argument("shape {} needs {} strides, but {} were given", to_string(shape), shape.rank(),
                  strides.size());
  }
  // Even in bytes, no position can then overflow.
  constexpr std::int64_t farthest = std::int64_t{1} << 54;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] <= 1) {
      strides[axis] = 0;
    } else if (strides[axis] < 0 || strides[axis] > farthest / shape[axis]) {
      fail_argument("the strides are [{}], but none may be {}", fmt::join(strides, ", "),
                    strides[axis] < 0 ? "negative" : "so large");
    }
  }
  if (is_dense(shape, strides)) strides.clear();
  return strides;
}

void check_element_count(std::size_t count, const Shape& shape) {
  if (count != static_cast<std::size_t>(shape.element_count())) {
    fail_argument("shape {} needs {} elements, but {} were given", to_string(shape),
                  shape.element_count(), count);
  }
}

}  // namespace upsweep::detail
