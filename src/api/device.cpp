#include "upsweep/device.hpp"

#include "api/state.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep {

std::string_view version() noexcept { return UPSWEEP_VERSION; }

std::int64_t detail::checked_bytes(DType dtype, const Shape& shape) {
  if (dtype > DType::boolean) fail_argument("{} is not a DType", static_cast<int>(dtype));
  return shape.element_count() * bytes_of(dtype);
}

Backend Device::backend() const noexcept { return state_->kind; }

std::string Device::name() const { return state_->backend->name(); }

Tensor Device::empty(DType dtype, const Shape& shape) const {
  const std::int64_t bytes = detail::checked_bytes(dtype, shape);
  return detail::Access::tensor(
      {*this, dtype, shape, state_->backend->allocate(bytes, state_->context())});
}

Tensor Device::upload(const TensorView& values) const {
  Tensor tensor = empty(values.dtype(), values.shape());
  tensor.write(values);
  return tensor;
}

void Device::synchronize() const { state_->backend->synchronize(state_->context()); }

}  // namespace upsweep
