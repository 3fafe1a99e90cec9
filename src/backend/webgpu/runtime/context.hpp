#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "backend/webgpu/plan/target.hpp"
#include "backend/webgpu/runtime/handle.hpp"
#include "upsweep/device.hpp"
#include "upsweep/error.hpp"

namespace upsweep::webgpu {

/// An open device, and the one place where its errors become exceptions. wgpu-native aborts on
/// submitting invalid work, so every object is checked before that. Lock it to use it.
class Context {
 public:
  explicit Context(const WebGpuOptions& options);
  /// Shares an application's device. Its callbacks stay its own, so error scopes catch our errors.
  explicit Context(WGPUDevice adopted);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  WGPUDevice device() const { return device_.get(); }
  WGPUQueue queue() const { return queue_.get(); }
  const AdapterInfo& adapter() const { return adapter_; }
  /// With no probe of its arithmetic yet.
  const plan::Target& target() const { return target_; }
  bool has_timestamps() const { return has_timestamps_; }

  bool is_adopted() const { return adopted_; }
  /// Of storage bindings.
  std::uint64_t offset_alignment() const { return offset_alignment_; }

  void lock();
  void unlock();

  /// Throws the first error since the last check. A lost device throws every time.
  void check();

  /// Frees idle memory when the device has no more, and says whether there was any.
  std::function<bool()> reclaim;

  Handle<WGPUBuffer> create_buffer(std::int64_t bytes, WGPUBufferUsage usage);
  Handle<WGPUCommandEncoder> create_encoder();
  WGPUSubmissionIndex submit(Handle<WGPUCommandEncoder> encoder);
  /// For one submission, or for all.
  void wait(std::optional<WGPUSubmissionIndex> submission = std::nullopt);

 private:
  void report(ErrorCode code, const std::string& message);
  void report(WGPUErrorType type, const std::string& message);
  /// For calls of wgpu that reach the queue. Throws if they find the device lost.
  template <class Call>
  void shielded(const Call& call);
  void push_scopes();
  void pop_scopes();

  std::mutex mutex_;
  std::mutex error_mutex_;
  std::optional<Error> error_;
  AdapterInfo adapter_;
  plan::Target target_;
  bool has_timestamps_ = false;
  bool adopted_ = false;
  std::uint64_t offset_alignment_ = 256;
  // Last, since releasing the device may report its loss.
  Handle<WGPUDevice> device_;
  Handle<WGPUQueue> queue_;
};

}  // namespace upsweep::webgpu
