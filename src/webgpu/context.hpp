#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "plan/target.hpp"
#include "upsweep/device.hpp"
#include "upsweep/error.hpp"
#include "webgpu/handle.hpp"

namespace upsweep::webgpu {

/// An open device, and the one place where its errors become exceptions. wgpu-native aborts on
/// submitting invalid work, so every object is checked before that.
class Context {
 public:
  explicit Context(const WebGpuOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  WGPUDevice device() const { return device_.get(); }
  WGPUQueue queue() const { return queue_.get(); }
  const AdapterInfo& adapter() const { return adapter_; }
  /// With no probe of its arithmetic yet.
  const plan::Target& target() const { return target_; }
  bool has_timestamps() const { return has_timestamps_; }

  /// Throws the first error since the last check. A lost device throws every time.
  void check();

  Handle<WGPUBuffer> create_buffer(std::int64_t bytes, WGPUBufferUsage usage);
  Handle<WGPUCommandEncoder> create_encoder();
  WGPUSubmissionIndex submit(Handle<WGPUCommandEncoder> encoder);
  /// For one submission, or for all.
  void wait(std::optional<WGPUSubmissionIndex> submission = std::nullopt);

 private:
  void report(ErrorCode code, const std::string& message);

  std::mutex error_mutex_;
  std::optional<Error> error_;
  AdapterInfo adapter_;
  plan::Target target_;
  bool has_timestamps_ = false;
  // Last, since releasing the device may report its loss.
  Handle<WGPUDevice> device_;
  Handle<WGPUQueue> queue_;
};

}  // namespace upsweep::webgpu
