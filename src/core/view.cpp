#include "upsweep/view.hpp"

#include "core/fail.hpp"

namespace upsweep::detail {

void check_view(const void* data, DType dtype, const Shape& shape) {
  if (dtype > DType::boolean) fail_argument("{} is not a DType", static_cast<int>(dtype));
  if (shape.element_count() == 0) return;
  if (data == nullptr) fail_argument("a view of shape {} has no data", to_string(shape));
  if ((reinterpret_cast<std::uintptr_t>(data) & (size_of(dtype) - 1)) != 0) {
    fail_argument("{} data must be aligned to {} bytes", name_of(dtype), size_of(dtype));
  }
}

void check_element_count(std::size_t count, const Shape& shape) {
  if (count != static_cast<std::size_t>(shape.element_count())) {
    fail_argument("shape {} needs {} elements, but {} were given", to_string(shape),
                  shape.element_count(), count);
  }
}

}  // namespace upsweep::detail
