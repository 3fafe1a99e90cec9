#include "backend/cuda/runtime/gpu.hpp"

#include <array>

namespace upsweep::cuda {
namespace {

int gpu_count() {
  const Driver& cuda = load_driver();
  int count = 0;
  try {
    cuda.init(0);
    cuda.device_count(&count);
  } catch (const Error& error) {
    fail(ErrorCode::unsupported, "NVIDIA's driver has no GPU to offer: {}", error.what());
  }
  return count;
}

}  // namespace

Gpu::Gpu(int position) : index(position) {
  if (index < 0) fail_argument("the CUDA device's index is {}, but must be 0 or more", index);
  if (const int count = gpu_count(); index >= count) {
    fail(ErrorCode::unsupported, "there is no CUDA device {}: this process sees {}", index, count);
  }
  const Driver& cuda = driver();
  cuda.device(&handle, index);
  std::array<char, 256> text{};
  cuda.device_name(text.data(), text.size() - 1, handle);
  name = text.data();

  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    cuda.device_attribute(&value, which, handle);
    return value;
  };
  architecture = 10 * attribute(DeviceAttribute::major) + attribute(DeviceAttribute::minor);
  if (architecture < 80) {
    fail(ErrorCode::unsupported,
         "{} has compute capability {}.{}, but the CUDA kernels need 8.0; WebGPU can use this GPU",
         name, architecture / 10, architecture % 10);
  }
  multiprocessors = attribute(DeviceAttribute::multiprocessors);
  cuda.device_memory(&memory_bytes, handle);
  cuda.version(&cuda_version);
  cuda_version /= 1000;
  cuda.retain_context(&context, handle);
}

ContextScope::ContextScope(const Gpu& gpu) {
  ContextHandle current = nullptr;
  driver().current_context(&current);
  if (current == gpu.context) return;
  driver().push_context(gpu.context);
  pushed_ = true;
}

ContextScope::~ContextScope() {
  ContextHandle popped = nullptr;
  if (pushed_) driver().pop_context.unchecked(&popped);
}

Queue::Queue(void* handle) : stream(static_cast<Stream>(handle)) {
  // The default stream has a second handle, and cannot be captured.
  constexpr std::uintptr_t legacy_stream = 1;
  if (reinterpret_cast<std::uintptr_t>(handle) == legacy_stream) stream = nullptr;
  int status = 0;
  if (stream != nullptr) driver().capture_status(stream, &status);
  capturing = status != 0;
}

Event make_event(EventFlags flags) {
  EventHandle event = nullptr;
  driver().create_event(&event, flags);
  return Event(event);
}

}  // namespace upsweep::cuda
