#include "backend/webgpu/runtime/device_loss/loss_shield.hpp"

#ifdef __linux__
#include <dlfcn.h>
#endif

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "backend/webgpu/backend.hpp"
#include "backend/webgpu/runtime/device_loss/import_hook.hpp"
#include "backend/webgpu/runtime/handle.hpp"

namespace upsweep::webgpu {
namespace {

using Hidden = LossShield::Hidden;

/// That of this thread's innermost shield.
thread_local Hidden* hidden = nullptr;

#ifdef __linux__

// This needs none of Vulkan's headers: handles are words, and a failure is a negative int.
using Word = std::uint64_t;
using Lookup = void* (*)(Word owner, const char* name);

constexpr int success = 0;

std::atomic<Lookup> loader_instance_lookup;
std::atomic<Lookup> loader_device_lookup;

/// The loader's own entry for each wrapped function, which serves every device.
std::array<std::atomic<void*>, 7> entry_points;

template <std::size_t Entry, Hidden Kind, class... Args>
int forward(Args... args) {
  const int result = reinterpret_cast<int (*)(Args...)>(entry_points[Entry].load())(args...);
  if (result >= success || hidden == nullptr) return result;
  *hidden = Kind;
  return success;
}

template <std::size_t Entry>
int read_progress(Word device, Word semaphore, Word* done) {
  const int result = forward<Entry, Hidden::wait>(device, semaphore, done);
  // wgpu also aborts if a wait returns before its work is done.
  if (hidden != nullptr && *hidden == Hidden::wait) *done = UINT64_MAX;
  return result;
}

struct Wrapper {
  template <class... Args>
  Wrapper(const char* of, int (*wrapper)(Args...))
      : name(of), function(reinterpret_cast<void*>(wrapper)) {}

  const char* name;
  void* function;
};

const std::array<Wrapper, entry_points.size()>& wrappers() {
  using Count = std::uint32_t;
  static const std::array<Wrapper, entry_points.size()> all{
      {{"vkQueueSubmit", &forward<0, Hidden::submission, Word, Count, Word, Word>},
       {"vkWaitSemaphores", &forward<1, Hidden::wait, Word, Word, Word>},
       {"vkWaitSemaphoresKHR", &forward<2, Hidden::wait, Word, Word, Word>},
       {"vkGetSemaphoreCounterValue", &read_progress<3>},
       {"vkGetSemaphoreCounterValueKHR", &read_progress<4>},
       {"vkWaitForFences", &forward<5, Hidden::wait, Word, Count, Word, Count, Word>},
       {"vkGetFenceStatus", &forward<6, Hidden::wait, Word, Word>}}};
  return all;
}

void* device_lookup(Word device, const char* name) {
  void* found = loader_device_lookup.load()(device, name);
  for (std::size_t i = 0; found != nullptr && i < entry_points.size(); ++i) {
    if (std::string_view(name) == wrappers()[i].name && entry_points[i] != nullptr)
      return wrappers()[i].function;
  }
  return found;
}

void* instance_lookup(Word instance, const char* name) {
  const Lookup lookup = loader_instance_lookup;
  void* found = lookup(instance, name);
  if (found == nullptr || std::string_view(name) != "vkGetDeviceProcAddr") return found;
  loader_device_lookup = reinterpret_cast<Lookup>(found);
  for (std::size_t i = 0; i < entry_points.size(); ++i) {
    if (void* entry = lookup(instance, wrappers()[i].name)) entry_points[i] = entry;
  }
  return reinterpret_cast<void*>(device_lookup);
}

/// An application may be making an instance of its own on another thread.
thread_local bool makes_instance = false;

/// wgpu takes one symbol from the Vulkan loader, and finds all else through it.
void* symbol_lookup(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (found == nullptr || !makes_instance || std::string_view(name) != "vkGetInstanceProcAddr")
    return found;
  loader_instance_lookup = reinterpret_cast<Lookup>(found);
  return reinterpret_cast<void*>(instance_lookup);
}

#endif

}  // namespace

WGPUInstance create_instance(const WGPUInstanceDescriptor* descriptor) {
#ifdef __linux__
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const ImportHook hook("libwgpu_native", "dlsym", reinterpret_cast<void*>(symbol_lookup));
  makes_instance = true;
  WGPUInstance instance = wgpuCreateInstance(descriptor);
  makes_instance = false;
  return instance;
#else
  return wgpuCreateInstance(descriptor);
#endif
}

LossShield::LossShield() : outer_(std::exchange(hidden, &hidden_)) {}

LossShield::~LossShield() { hidden = outer_; }

}  // namespace upsweep::webgpu
