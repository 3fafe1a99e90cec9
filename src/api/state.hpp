#pragma once

// What the public handles point to.

#include <memory>

#include "api/capture.hpp"
#include "backend/backend.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep::detail {

struct DeviceState {
  DeviceState(Backend of_kind, std::shared_ptr<backend::Backend> made)
      : kind(of_kind), backend(std::move(made)) {}

  /// What a call on this device and thread is given, unless its caller brings a context.
  backend::CallContext context() const { return captures.current(); }

  Backend kind;
  std::shared_ptr<backend::Backend> backend;
  api::Captures captures;
};

struct TensorState {
  Device device;  // First, so that it outlives the buffer.
  DType dtype;
  Shape shape;
  std::shared_ptr<backend::Buffer> buffer;
  Strides strides{};
};

struct Access {
  static Device device(Backend kind, std::shared_ptr<backend::Backend> backend) {
    return Device(std::make_shared<DeviceState>(kind, std::move(backend)));
  }
  static Tensor tensor(TensorState state) {
    return Tensor(std::make_shared<TensorState>(std::move(state)));
  }
  static DeviceState& state(const Device& device) { return *device.state_; }
  static backend::Backend& backend(const Device& device) { return *device.state_->backend; }
  static backend::Buffer& buffer(const Tensor& tensor) { return *tensor.state_->buffer; }

  static const TensorState& state(const Tensor& tensor) { return *tensor.state_; }

  /// Null for a view.
  static const Tensor* tensor(const Input& input) { return input.tensor_; }
  static backend::Operand operand(const Input& input) {
    return input.tensor_ != nullptr ? backend::Operand(buffer(*input.tensor_))
                                    : backend::Operand(const_cast<void*>(input.data_));
  }
  static bool on_host(const Input& input) {
    return input.tensor_ == nullptr || backend(input.tensor_->device()).uses_host_memory();
  }
};

/// The bytes of a tensor. Refuses a value that is no `DType`.
std::int64_t checked_bytes(DType dtype, const Shape& shape);

}  // namespace upsweep::detail
