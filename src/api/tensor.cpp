#include "upsweep/tensor.hpp"

#include "api/state.hpp"
#include "core/fail.hpp"

namespace upsweep {
namespace {

void check_fits(const Tensor& tensor, const TensorView& view) {
  if (view.dtype() != tensor.dtype() ||
      view.shape().element_count() != tensor.shape().element_count()) {
    fail_argument("the tensor is {} {}, but the host memory is {} {}", name_of(tensor.dtype()),
                  to_string(tensor.shape()), name_of(view.dtype()), to_string(view.shape()));
  }
}

}  // namespace

DType Tensor::dtype() const noexcept { return state_->dtype; }
const Shape& Tensor::shape() const noexcept { return state_->shape; }
const Device& Tensor::device() const noexcept { return state_->device; }

std::size_t Tensor::byte_size() const noexcept {
  return static_cast<std::size_t>(shape().element_count()) * size_of(dtype());
}

void Tensor::read(const MutableTensorView& destination) const {
  check_fits(*this, destination);
  const detail::DeviceState& on = detail::Access::state(device());
  on.backend->read(destination.data(), *state_->buffer, on.context());
}

void Tensor::write(const TensorView& values) {
  check_fits(*this, values);
  const detail::DeviceState& on = detail::Access::state(device());
  on.backend->write(*state_->buffer, values.data(), on.context());
}

TensorView Tensor::view() const {
  if (!detail::Access::on_host(*this)) {
    fail_argument("a tensor on a GPU has no host view: use read or to_vector");
  }
  return {state_->buffer->address(), dtype(), shape()};
}

}  // namespace upsweep
