#include "api/state.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "upsweep/webgpu.hpp"

namespace upsweep::experimental {
namespace {

using detail::Access;

webgpu::Gpu& adopted_gpu(const Device& device, std::string_view caller) {
  webgpu::Gpu* gpu = Access::state(device).gpu.get();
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
  return Access::device(std::make_shared<detail::DeviceState>(
      detail::DeviceState{.backend = Backend::webgpu, .gpu = webgpu::adopt(device)}));
}

Tensor wrap_buffer(const Device& device, WGPUBuffer buffer, std::uint64_t offset, DType dtype,
                   const Shape& shape) {
  webgpu::Gpu& gpu = adopted_gpu(device, "wrap_buffer");
  if (buffer == nullptr) fail_argument("wrap_buffer: the buffer is null");
  if (dtype > DType::boolean) fail_argument("{} is not a DType", static_cast<int>(dtype));
  auto tensor = std::make_shared<detail::TensorState>(detail::TensorState{device, dtype, shape});
  tensor->resident = gpu.wrap(buffer, offset, shape.element_count() * bytes_of(dtype));
  return Access::tensor(std::move(tensor));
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
  Access::state(device_).gpu->record(*recorded_, encoder, calls);
}

void Recording::check_indices() {
  if (recorded_) Access::state(device_).gpu->check_indices(*recorded_);
}

}  // namespace upsweep::experimental
