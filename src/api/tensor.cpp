#include "upsweep/tensor.hpp"

#include <cstring>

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
  if (state_->resident) {
    detail::Access::state(device()).gpu->read(destination.data(), *state_->resident);
  } else if (byte_size() > 0) {
    std::memmove(destination.data(), state_->host.get(), byte_size());
  }
}

void Tensor::write(const TensorView& values) {
  check_fits(*this, values);
  if (state_->resident) {
    detail::Access::state(device()).gpu->write(*state_->resident, values.data());
  } else if (byte_size() > 0) {
    std::memmove(state_->host.get(), values.data(), byte_size());
  }
}

TensorView Tensor::view() const {
  if (state_->resident) fail_argument("a tensor on a GPU has no host view: use read or to_vector");
  return {state_->host.get(), dtype(), shape()};
}

}  // namespace upsweep
