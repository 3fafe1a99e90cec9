#include "webgpu/application.hpp"

#include <cstring>

#include "core/arithmetic.hpp"

namespace upsweep::testing {

Application::Application(void (*adjust)(WGPULimits&), WGPUProcCreateInstance create_instance) {
  WGPUInstanceExtras extras{};
  extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
  extras.backends = WGPUInstanceBackend_Primary;
  const WGPUInstanceDescriptor without_opengl{&extras.chain, {}};
  const Handle<WGPUInstance> instance(create_instance(&without_opengl));
  Handle<WGPUAdapter> adapter;
  wgpuInstanceRequestAdapter(
      instance.get(), nullptr,
      {nullptr, WGPUCallbackMode_AllowSpontaneous,
       [](WGPURequestAdapterStatus, WGPUAdapter found, WGPUStringView, void* to, void*) {
         static_cast<Handle<WGPUAdapter>*>(to)->reset(found);
       },
       &adapter, nullptr});
  if (!adapter) throw std::runtime_error("the tests need a WebGPU adapter");

  WGPUDeviceDescriptor descriptor{};
  WGPULimits limits;
  std::memset(&limits, 0xff, sizeof limits);  // Every limit is undefined.
  limits.nextInChain = nullptr;
  if (adjust != nullptr) adjust(limits);
  descriptor.requiredLimits = &limits;
  descriptor.uncapturedErrorCallbackInfo.callback = [](const WGPUDevice*, WGPUErrorType,
                                                       WGPUStringView message, void*, void*) {
    ADD_FAILURE() << "the application saw " << webgpu::text_of(message);
  };
  descriptor.deviceLostCallbackInfo.callback = [](const WGPUDevice*, WGPUDeviceLostReason,
                                                  WGPUStringView, void*, void*) {};
  wgpuAdapterRequestDevice(adapter.get(), &descriptor,
                           {nullptr, WGPUCallbackMode_AllowSpontaneous,
                            [](WGPURequestDeviceStatus, WGPUDevice opened, WGPUStringView, void* to,
                               void*) { static_cast<Handle<WGPUDevice>*>(to)->reset(opened); },
                            &device_, nullptr});
  if (!device_) throw std::runtime_error("the adapter gave no device");
  queue_.reset(wgpuDeviceGetQueue(device()));
}

Application::Handle<WGPUBuffer> Application::buffer(std::uint64_t bytes,
                                                    WGPUBufferUsage usage) const {
  const WGPUBufferDescriptor descriptor{nullptr, webgpu::view_of({}), usage, bytes, 0};
  return Handle<WGPUBuffer>(wgpuDeviceCreateBuffer(device(), &descriptor));
}

Application::Handle<WGPUCommandEncoder> Application::encoder() const {
  return Handle<WGPUCommandEncoder>(wgpuDeviceCreateCommandEncoder(device(), nullptr));
}

void Application::submit(WGPUCommandEncoder encoder) const {
  const Handle<WGPUCommandBuffer> commands(wgpuCommandEncoderFinish(encoder, nullptr));
  WGPUCommandBuffer raw = commands.get();
  wgpuQueueSubmit(queue_.get(), 1, &raw);
}

void Application::write(WGPUBuffer to, std::uint64_t offset, const TensorView& values) const {
  const auto* first = static_cast<const std::byte*>(values.data());
  std::vector<std::byte> words(first, first + values.byte_size());
  words.resize(round_up(std::ssize(words), 4));
  if (!words.empty()) wgpuQueueWriteBuffer(queue_.get(), to, offset, words.data(), words.size());
}

std::vector<std::byte> Application::read(WGPUBuffer from) const {
  const std::uint64_t bytes = wgpuBufferGetSize(from);
  const auto staging = buffer(bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
  const auto copy = encoder();
  wgpuCommandEncoderCopyBufferToBuffer(copy.get(), from, 0, staging.get(), 0, bytes);
  submit(copy.get());
  wgpuBufferMapAsync(staging.get(), WGPUMapMode_Read, 0, bytes,
                     {nullptr, WGPUCallbackMode_AllowProcessEvents,
                      [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {}, nullptr, nullptr});
  wgpuDevicePoll(device(), true, nullptr);
  const auto* mapped =
      static_cast<const std::byte*>(wgpuBufferGetConstMappedRange(staging.get(), 0, bytes));
  return {mapped, mapped + bytes};
}

}  // namespace upsweep::testing
