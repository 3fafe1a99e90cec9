#pragma once

// What the public handles point to.

#include <memory>

#include "backend/cpu/engine.hpp"
#include "backend/webgpu/runtime/gpu.hpp"
#include "core/host_memory.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep::detail {

struct DeviceState {
  Backend backend;
  std::unique_ptr<cpu::Engine> cpu{};
  std::unique_ptr<webgpu::Gpu> gpu{};
};

struct TensorState {
  Device device;  // First, so that it outlives the storage.
  DType dtype;
  Shape shape;
  HostMemory host{};
  std::shared_ptr<webgpu::Storage> resident{};
};

struct Access {
  static Device device(std::shared_ptr<DeviceState> state) { return Device(std::move(state)); }
  static Tensor tensor(std::shared_ptr<TensorState> state) { return Tensor(std::move(state)); }
  static DeviceState& state(const Device& device) { return *device.state_; }
  static TensorState& state(const Tensor& tensor) { return *tensor.state_; }

  /// Null for a view.
  static const Tensor* tensor(const Input& operand) { return operand.tensor_; }
  /// Null for a tensor on a GPU.
  static void* host_data(const Input& operand) {
    return operand.tensor_ != nullptr ? state(*operand.tensor_).host.get()
                                      : const_cast<void*>(operand.data_);
  }
  /// Null for host memory.
  static webgpu::Storage* resident(const Input& operand) {
    return operand.tensor_ != nullptr ? state(*operand.tensor_).resident.get() : nullptr;
  }
};

}  // namespace upsweep::detail
