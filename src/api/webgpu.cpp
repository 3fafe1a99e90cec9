#include "upsweep/webgpu.hpp"

#include "api/state.hpp"
#include "backend/webgpu/backend.hpp"
#include "core/fail.hpp"

namespace upsweep::experimental {
namespace {

using detail::Access;

webgpu::Backend& adopted_gpu(const Device& device, std::string_view caller) {
  auto* gpu = dynamic_cast<webgpu::Backend*>(&Access::backend(device));
  if (gpu == nullptr || !gpu->is_adopted())
    fail_argument("{}: the device is {}, but must come from adopt_device", caller, device.name());
  return *gpu;
}

}  // namespace

WGPUInstance create_instance(const WGPUInstanceDescriptor* descriptor) {
  return webgpu::create_instance(descriptor);
}

Device adopt_device(WGPUDevice device) {
  if (device == nullptr) fail_argument("adopt_device: the device is null");
  return Access::device(Backend::webgpu, webgpu::adopt(device));
}

Tensor wrap_buffer(const Device& device, WGPUBuffer buffer, std::uint64_t offset, DType dtype,
                   const Shape& shape) {
  webgpu::Backend& gpu = adopted_gpu(device, "wrap_buffer");
  if (buffer == nullptr) fail_argument("wrap_buffer: the buffer is null");
  return Access::tensor(
      {device, dtype, shape, gpu.wrap(buffer, offset, detail::checked_bytes(dtype, shape))});
}

Recording::Recording(Device device)
    : device_(std::move(device)), recorded_(adopted_gpu(device_, "Recording").new_recording()) {}

Recording& Recording::operator=(Recording other) noexcept {
  // Swapped, so that the old buffers go before the old device.
  std::swap(device_, other.device_);
  std::swap(recorded_, other.recorded_);
  return *this;
}

void Recording::record(WGPUCommandEncoder encoder, const std::function<void()>& calls) {
  if (!recorded_) fail_argument("record: the Recording was moved from");
  if (encoder == nullptr) fail_argument("record: the encoder is null");
  webgpu::Encoder target{*recorded_, encoder};
  const api::Captures::Scope scope(Access::state(device_).captures, {.stream = &target});
  calls();
}

void Recording::check_indices() {
  if (recorded_) adopted_gpu(device_, "Recording").check_indices(*recorded_);
}

}  // namespace upsweep::experimental
