// Built as libvulkan.so.1, so that wgpu meets a driver's faults as it would in earnest. It needs
// none of Vulkan's headers: handles are words, and results are ints.

#include "webgpu/faulty_vulkan.hpp"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string_view>

extern "C" {
upsweep::testing::FaultyVulkan faulty_vulkan;
}

namespace {

using Word = std::uint64_t;

constexpr int success = 0;
constexpr int out_of_device_memory = -2;
constexpr int device_lost = -4;

struct AllocateInfo {
  int type;
  const void* next;
  std::int64_t bytes;
};

template <class Result = int, class... Args>
Result real(const char* name, Args... args) {
  static void* const loader = dlopen(UPSWEEP_VULKAN_LOADER, RTLD_NOW);
  return reinterpret_cast<Result (*)(Args...)>(dlsym(loader, name))(args...);
}

std::mutex mutex;
std::map<Word, std::int64_t> allocations;
thread_local Word last_queue = 0;

int enumerate_devices(Word instance, std::uint32_t* count, Word* devices) {
  if (!faulty_vulkan.hides_adapters)
    return real("vkEnumeratePhysicalDevices", instance, count, devices);
  *count = 0;
  return success;
}

int allocate_memory(Word device, const AllocateInfo* info, Word allocator, Word* memory) {
  const std::scoped_lock lock(mutex);
  if (faulty_vulkan.bytes + info->bytes > faulty_vulkan.most_bytes) return out_of_device_memory;
  const int result = real("vkAllocateMemory", device, info, allocator, memory);
  if (result == success) faulty_vulkan.bytes += allocations[*memory] = info->bytes;
  return result;
}

void free_memory(Word device, Word memory, Word allocator) {
  const std::scoped_lock lock(mutex);
  faulty_vulkan.bytes -= allocations[memory];
  allocations.erase(memory);
  real<void>("vkFreeMemory", device, memory, allocator);
}

int create_buffer(Word device, Word info, Word allocator, Word* buffer) {
  if (faulty_vulkan.lost) return device_lost;
  ++faulty_vulkan.buffers;
  return real("vkCreateBuffer", device, info, allocator, buffer);
}

void destroy_buffer(Word device, Word buffer, Word allocator) {
  --faulty_vulkan.buffers;
  real<void>("vkDestroyBuffer", device, buffer, allocator);
}

/// A lost device does no more work, so the real one first finishes what it has.
bool finds_loss() {
  if (faulty_vulkan.queue_calls_left-- == 0) {
    real("vkQueueWaitIdle", last_queue);
    faulty_vulkan.lost = true;
  }
  return faulty_vulkan.lost;
}

int submit(Word queue, std::uint32_t count, Word submissions, Word fence) {
  last_queue = queue;
  return finds_loss() ? device_lost : real("vkQueueSubmit", queue, count, submissions, fence);
}

int wait(Word device, Word info, Word timeout) {
  return finds_loss() ? device_lost : real("vkWaitSemaphores", device, info, timeout);
}

int progress(Word device, Word semaphore, Word* value) {
  return finds_loss() ? device_lost : real("vkGetSemaphoreCounterValue", device, semaphore, value);
}

void* device_function(Word device, const char* name);

void* stand_in(std::string_view name) {
  const std::pair<std::string_view, void*> functions[] = {
      {"vkGetDeviceProcAddr", reinterpret_cast<void*>(device_function)},
      {"vkEnumeratePhysicalDevices", reinterpret_cast<void*>(enumerate_devices)},
      {"vkAllocateMemory", reinterpret_cast<void*>(allocate_memory)},
      {"vkFreeMemory", reinterpret_cast<void*>(free_memory)},
      {"vkCreateBuffer", reinterpret_cast<void*>(create_buffer)},
      {"vkDestroyBuffer", reinterpret_cast<void*>(destroy_buffer)},
      {"vkQueueSubmit", reinterpret_cast<void*>(submit)},
      {"vkGetSemaphoreCounterValue", reinterpret_cast<void*>(progress)},
      {"vkWaitSemaphores", reinterpret_cast<void*>(wait)}};
  for (const auto& [known, function] : functions) {
    if (name == known) return function;
  }
  return nullptr;
}

void* device_function(Word device, const char* name) {
  void* own = stand_in(name);
  return own != nullptr ? own : real<void*>("vkGetDeviceProcAddr", device, name);
}

}  // namespace

extern "C" void* vkGetInstanceProcAddr(Word instance, const char* name) {
  void* own = stand_in(name);
  return own != nullptr ? own : real<void*>("vkGetInstanceProcAddr", instance, name);
}
