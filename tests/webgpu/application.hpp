#pragma once

#include "backend/webgpu/runtime/handle.hpp"
#include "upsweep/webgpu.hpp"
#include "webgpu/device.hpp"

namespace upsweep::testing {

/// A program with a device of its own, which fails the test on any error that reaches it.
class Application {
 public:
  template <class Object>
  using Handle = webgpu::Handle<Object>;

  static constexpr WGPUBufferUsage every_usage =
      WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

  /// With WebGPU's default limits, unless `adjust` changes them.
  explicit Application(void (*adjust)(WGPULimits&) = nullptr,
                       WGPUProcCreateInstance create_instance = wgpuCreateInstance);

  WGPUDevice device() const { return device_.get(); }
  Handle<WGPUBuffer> buffer(std::uint64_t bytes, WGPUBufferUsage usage = every_usage) const;
  Handle<WGPUCommandEncoder> encoder() const;
  void submit(WGPUCommandEncoder encoder) const;
  void write(WGPUBuffer to, std::uint64_t offset, const TensorView& values) const;
  std::vector<std::byte> read(WGPUBuffer from) const;

 private:
  Handle<WGPUDevice> device_;
  Handle<WGPUQueue> queue_;
};

}  // namespace upsweep::testing
