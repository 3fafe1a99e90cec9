#pragma once

// Upsweep inside an application that has a wgpu-native device of its own. See docs/embedding.md.

#include <cstdint>
#include <functional>
#include <memory>

#include "upsweep/export.hpp"
#include "upsweep/tensor.hpp"

// As webgpu.h declares them, wherever the application keeps that header.
using WGPUBuffer = struct WGPUBufferImpl*;
using WGPUCommandEncoder = struct WGPUCommandEncoderImpl*;
using WGPUDevice = struct WGPUDeviceImpl*;
using WGPUInstance = struct WGPUInstanceImpl*;
struct WGPUInstanceDescriptor;

namespace upsweep::webgpu {
struct Recorded;
}

/// Names here may still change from one release to the next.
namespace upsweep::experimental {

/// Use it in place of `wgpuCreateInstance`. If one of this instance's devices is lost during a call
/// of Upsweep, that call then throws where wgpu-native would abort. Your own calls are unchanged.
UPSWEEP_API WGPUInstance create_instance(const WGPUInstanceDescriptor* descriptor);

/// A `Device` that works on `device` and its queue, and holds a reference to it. It compiles its
/// own pipelines, so make it once.
UPSWEEP_API Device adopt_device(WGPUDevice device);

/// A tensor whose elements lie in `buffer` from byte `offset`, with no copy. It holds a reference
/// to the buffer. Its size is rounded up to 16 bytes, and operators may overwrite that padding.
UPSWEEP_API Tensor wrap_buffer(const Device& device, WGPUBuffer buffer, std::uint64_t offset,
                               DType dtype, const Shape& shape);

/// Owns what recorded operators need: their tensors, scratch and index checks. Keep it until its
/// encoders have been submitted or discarded. One thread at a time may use it.
class Recording {
 public:
  /// `device` comes from `adopt_device`.
  UPSWEEP_API explicit Recording(Device device);
  Recording(Recording&&) noexcept = default;
  UPSWEEP_API Recording& operator=(Recording other) noexcept;

  /// Runs `calls`. Each operator that it calls on this device and thread becomes a compute pass in
  /// `encoder`, which must have no pass open, instead of being submitted.
  UPSWEEP_API void record(WGPUCommandEncoder encoder, const std::function<void()>& calls);

  /// After submission, waits for the recorded scatters and throws the first bad index that has not
  /// been reported yet.
  UPSWEEP_API void check_indices();

 private:
  Device device_;  // First, so that it outlives the buffers.
  std::shared_ptr<webgpu::Recorded> recorded_;
};

}  // namespace upsweep::experimental
