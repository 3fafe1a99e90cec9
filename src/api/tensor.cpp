#include "upsweep/tensor.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "api/copy.hpp"
#include "api/state.hpp"
#include "core/fail.hpp"
#include "core/host_memory.hpp"
#include "core/strides.hpp"

namespace upsweep {
namespace {

void check_fits(const Tensor& tensor, const TensorView& view) {
  if (view.dtype() != tensor.dtype() ||
      view.shape().element_count() != tensor.shape().element_count()) {
    fail_argument("the tensor is {} {}, but the host memory is {} {}", name_of(tensor.dtype()),
                  to_string(tensor.shape()), name_of(view.dtype()), to_string(view.shape()));
  }
}

Tensor with_layout(const Tensor& tensor, const Shape& shape, Strides strides) {
  if (shape.element_count() == 0) return tensor.device().empty(tensor.dtype(), shape);
  detail::TensorState state = detail::Access::state(tensor);
  state.shape = shape;
  state.strides = detail::checked_strides(shape, std::move(strides));
  return detail::Access::tensor(std::move(state));
}

/// Between two tensors of one shape on one device.
void copy_elements(const Tensor& to, const Tensor& from) {
  const detail::DeviceState& on = detail::Access::state(to.device());
  backend::Operands operands;
  operands[ops::Role::input] = detail::Access::operand(from);
  operands[ops::Role::output] = detail::Access::operand(to);
  on.backend->run(api::relayout(to.dtype(), to.shape(), from.strides(), to.strides()), operands,
                  on.context());
}

void check_writable(const Shape& shape, const Strides& strides) {
  if (may_overlap_itself(shape, strides))
    fail_argument("the destination is broadcast or overlaps itself, so its elements share memory");
}

}  // namespace

DType Tensor::dtype() const noexcept { return state_->dtype; }
const Shape& Tensor::shape() const noexcept { return state_->shape; }
const Strides& Tensor::strides() const noexcept { return state_->strides; }
const Device& Tensor::device() const noexcept { return state_->device; }

std::size_t Tensor::byte_size() const noexcept {
  return static_cast<std::size_t>(shape().element_count()) * size_of(dtype());
}

Tensor Tensor::transposed(std::vector<std::int64_t> axes) const {
  const auto rank = static_cast<std::int64_t>(shape().rank());
  std::vector<std::size_t> every(shape().rank());
  std::iota(every.begin(), every.end(), 0);
  std::vector<std::size_t> order;
  order.reserve(axes.size());
  for (const std::int64_t axis : axes) order.push_back(axis < 0 ? axis + rank : axis);
  if (axes.empty()) order.assign(every.rbegin(), every.rend());
  if (!std::ranges::is_permutation(order, every)) {
    fail_argument("transposed: axes is [{}], but must name each of the {} axes once",
                  fmt::join(axes, ", "), rank);
  }
  return with_layout(*this, Shape(permuted(shape(), order)),
                     permuted(full_strides(shape(), strides()), order));
}

Tensor Tensor::broadcast_to(const Shape& wanted) const {
  if (!broadcasts(shape(), wanted)) {
    fail_argument("broadcast_to: shape {} does not broadcast to {}", to_string(shape()),
                  to_string(wanted));
  }
  return with_layout(*this, wanted, broadcast_strides(shape(), strides(), wanted));
}

void Tensor::read(const MutableTensorView& destination) const {
  check_fits(*this, destination);
  if (!destination.strides().empty()) {
    check_writable(destination.shape(), destination.strides());
    const HostMemory dense = allocate_host(static_cast<std::int64_t>(byte_size()));
    read({dense.get(), dtype(), shape()});
    api::copy_on_host(api::relayout(dtype(), destination.shape(), {}, destination.strides()),
                      destination.data(), dense.get());
  } else if (!strides().empty()) {
    const Tensor dense = device().empty(dtype(), shape());
    copy_elements(dense, *this);
    dense.read(destination);
  } else {
    const detail::DeviceState& on = detail::Access::state(device());
    on.backend->read(destination.data(), *state_->buffer, on.context());
  }
}

void Tensor::write(const TensorView& values) {
  check_fits(*this, values);
  if (!values.strides().empty()) {
    const HostMemory dense = allocate_host(static_cast<std::int64_t>(byte_size()));
    api::copy_on_host(api::relayout(dtype(), values.shape(), values.strides(), {}), dense.get(),
                      values.data());
    write({dense.get(), dtype(), shape()});
  } else if (!strides().empty()) {
    check_writable(shape(), strides());
    copy_elements(*this, device().upload({values.data(), dtype(), shape()}));
  } else {
    const detail::DeviceState& on = detail::Access::state(device());
    on.backend->write(*state_->buffer, values.data(), on.context());
  }
}

TensorView Tensor::view() const {
  if (!detail::Access::on_host(*this)) {
    fail_argument("a tensor on a GPU has no host view: use read or to_vector");
  }
  return {state_->buffer->address(), dtype(), shape(), strides()};
}

}  // namespace upsweep
