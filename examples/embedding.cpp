// An application with its own WebGPU device turns counts into offsets inside one of its buffers,
// between two commands of its own, in its own encoder.

#include <webgpu.h>
#include <wgpu.h>

#include <cstdint>
#include <cstdio>
#include <upsweep/upsweep.hpp>
#include <upsweep/webgpu.hpp>

namespace {

WGPUDevice open_device() {
  WGPUInstanceExtras extras{};
  extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
  extras.backends = WGPUInstanceBackend_Primary;
  const WGPUInstanceDescriptor without_opengl{&extras.chain, {}};
  // As wgpuCreateInstance, but a lost device then makes Upsweep throw, and not abort.
  WGPUInstance instance = upsweep::experimental::create_instance(&without_opengl);
  WGPUAdapter adapter = nullptr;
  WGPURequestAdapterCallbackInfo found{};
  found.userdata1 = static_cast<void*>(&adapter);
  found.callback = [](WGPURequestAdapterStatus, WGPUAdapter result, WGPUStringView, void* to,
                      void*) { *static_cast<WGPUAdapter*>(to) = result; };
  wgpuInstanceRequestAdapter(instance, nullptr, found);
  wgpuInstanceRelease(instance);
  if (adapter == nullptr) return nullptr;

  WGPUDevice device = nullptr;
  WGPURequestDeviceCallbackInfo opened{};
  opened.userdata1 = static_cast<void*>(&device);
  opened.callback = [](WGPURequestDeviceStatus, WGPUDevice result, WGPUStringView, void* to,
                       void*) { *static_cast<WGPUDevice*>(to) = result; };
  wgpuAdapterRequestDevice(adapter, nullptr, opened);
  wgpuAdapterRelease(adapter);
  return device;
}

WGPUBuffer make_buffer(WGPUDevice device, std::uint64_t bytes, WGPUBufferUsage usage) {
  WGPUBufferDescriptor descriptor{};
  descriptor.size = bytes;
  descriptor.usage = usage | WGPUBufferUsage_CopyDst;
  return wgpuDeviceCreateBuffer(device, &descriptor);
}

void print(WGPUDevice device, WGPUBuffer readback, std::size_t count) {
  WGPUBufferMapCallbackInfo mapped{};
  mapped.callback = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {};
  wgpuBufferMapAsync(readback, WGPUMapMode_Read, 0, 4 * count, mapped);
  wgpuDevicePoll(device, true, nullptr);
  const auto* offsets =
      static_cast<const std::uint32_t*>(wgpuBufferGetConstMappedRange(readback, 0, 4 * count));
  std::printf("offsets:");
  for (std::size_t i = 0; i < count; ++i) std::printf(" %u", offsets[i]);
  std::printf("\n");
}

}  // namespace

int main() try {
  WGPUDevice device = open_device();
  const upsweep::Device gpu = upsweep::experimental::adopt_device(device);
  WGPUQueue queue = wgpuDeviceGetQueue(device);

  const std::uint32_t counts[] = {3, 0, 4, 1, 5, 9, 2, 6};
  WGPUBuffer arena = make_buffer(device, 1024, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc);
  WGPUBuffer readback = make_buffer(device, sizeof counts, WGPUBufferUsage_MapRead);
  wgpuQueueWriteBuffer(queue, arena, 256, counts, sizeof counts);

  using upsweep::experimental::wrap_buffer;
  const upsweep::Tensor x = wrap_buffer(gpu, arena, 256, upsweep::DType::uint32, {8});
  upsweep::Tensor y = wrap_buffer(gpu, arena, 512, upsweep::DType::uint32, {8});

  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, nullptr);
  wgpuCommandEncoderClearBuffer(encoder, arena, 256 + 4 * 4, 4);  // The fifth count becomes 0.
  upsweep::experimental::Recording recording(gpu);                // It must last until the submit.
  recording.record(encoder, [&] { upsweep::cumsum(x, y, {.exclusive = true}); });
  wgpuCommandEncoderCopyBufferToBuffer(encoder, arena, 512, readback, 0, sizeof counts);
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
  wgpuQueueSubmit(queue, 1, &commands);
  print(device, readback, 8);

  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(encoder);
  wgpuBufferRelease(readback);
  wgpuBufferRelease(arena);
  wgpuQueueRelease(queue);
  wgpuDeviceRelease(device);
} catch (const upsweep::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
