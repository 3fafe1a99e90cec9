// Stands in for NVIDIA's driver, with one GPU. A stream's work runs only once something waits for
// it, so a missing wait gives a wrong result, and a test can tell that a call did not wait.

#include "backend/cuda/runtime/driver.hpp"

#include <dlfcn.h>

#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "grid.hpp"
#include "memory.hpp"

using Work = std::function<void()>;
using Graph = std::vector<Work>;

struct CUstream_st {
  void add(Work work) {
    if (capture) return capture->push_back(std::move(work));
    pending.push_back(std::move(work));
  }
  std::size_t end() const { return done + pending.size(); }
  void run_until(std::size_t count) {
    while (done < count) {
      const Work work = std::move(pending.front());
      pending.pop_front();
      work();
      ++done;
    }
  }

  unsigned long long id = 0;
  bool destroyed = false;
  std::deque<Work> pending;
  std::size_t done = 0;
  std::unique_ptr<Graph> capture;
};

namespace {

using namespace upsweep::cuda;
using Clock = std::chrono::steady_clock;

constexpr Result invalid_value = 1;
constexpr Result file_not_found = 301;
constexpr std::size_t device_bytes = 1 << 30;
/// What GPUs of compute capability 8.6 allow, which is the least of all.
constexpr std::size_t most_shared_bytes = 99 << 10;

struct Event {
  Stream stream = nullptr;
  std::size_t count = 0;
  std::shared_ptr<Clock::time_point> time;
};

struct Function {
  const emulator::Entry* entry;
  std::size_t shared_bytes = 0;
};

struct State {
  std::mutex mutex;
  std::deque<CUstream_st> streams{1};
  std::deque<Function> functions;
  std::map<char*, std::size_t> allocations;
  std::size_t allocated = 0;
};

State& state = *new State;  // Tensors may be freed while the process exits.
thread_local int pushed_contexts = 0;

/// Calls `body` under the lock, if the thread has a context and the stream exists.
template <class Body>
Result on_stream(Stream handle, const Body& body) {
  const std::scoped_lock lock(state.mutex);
  if (pushed_contexts == 0) return result::invalid_context;
  CUstream_st& stream = handle != nullptr ? *handle : state.streams[0];
  return stream.destroyed ? result::invalid_handle : body(stream);
}

Result queue(Stream handle, Work work) {
  return on_stream(handle, [&](CUstream_st& stream) {
    stream.add(std::move(work));
    return result::success;
  });
}

Result allocate(void** address, std::size_t bytes) {
  if (state.allocated + bytes > device_bytes) return result::out_of_memory;
  *address = emulator::map_between_guards(bytes);
  std::memset(*address, 0xcd, bytes);
  state.allocations[static_cast<char*>(*address)] = bytes;
  state.allocated += bytes;
  return result::success;
}

void release(void* address) {
  const auto allocation = state.allocations.extract(static_cast<char*>(address));
  emulator::unmap(address, allocation.mapped());
  state.allocated -= allocation.mapped();
}

template <class T, class Value>
Result give(T* to, Value value) {
  *to = std::move(value);
  return result::success;
}

}  // namespace

extern "C" {

// The device

Result cuInit(unsigned /*flags*/) { return result::success; }
/// CUDA 12, so that the stand-in for NVRTC has a name that the environment's real one lacks.
Result cuDriverGetVersion(int* version) { return give(version, 12000); }
Result cuGetErrorString(Result /*error*/, const char** text) { return give(text, "emulated"); }
Result cuDeviceGetCount(int* count) { return give(count, 1); }
Result cuDeviceGet(int* device, int index) { return give(device, index); }
Result cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return give(bytes, device_bytes); }

Result cuDeviceGetName(char* name, int size, int /*device*/) {
  std::strncpy(name, "Emulated GPU", size);
  return result::success;
}

Result cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int /*device*/) {
  switch (attribute) {
    case DeviceAttribute::multiprocessors: return give(value, 2);
    case DeviceAttribute::major: return give(value, 8);
    case DeviceAttribute::minor: return give(value, 6);
  }
  return invalid_value;
}

Result cuDevicePrimaryCtxRetain(void** context, int /*device*/) { return give(context, &state); }
Result cuCtxGetCurrent(void** context) {
  return give(context, pushed_contexts > 0 ? &state : nullptr);
}
Result cuCtxPushCurrent_v2(void* /*context*/) {
  return give(&pushed_contexts, pushed_contexts + 1);
}
Result cuCtxPopCurrent_v2(void** /*context*/) {
  return give(&pushed_contexts, pushed_contexts - 1);
}

/// As on a GPU, the capture is then lost.
static Result refuse_during(CUstream_st& stream) {
  stream.capture.reset();
  return result::first_of_capture;
}

Result cuCtxSynchronize() {
  return on_stream(nullptr, [](CUstream_st& /*stream*/) {
    for (CUstream_st& stream : state.streams) {
      if (stream.capture) return refuse_during(stream);
      stream.run_until(stream.end());
    }
    return result::success;
  });
}

// Kernels

Result cuModuleLoadData(void** module, const char* path) {
  *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return *module != nullptr ? result::success : file_not_found;
}

Result cuModuleGetFunction(Function** function, void* module, const char* name) {
  const std::scoped_lock lock(state.mutex);
  state.functions.push_back({static_cast<const emulator::Entry*>(dlsym(module, name))});
  return give(function, &state.functions.back());
}

Result cuFuncSetAttribute(Function* function, FunctionAttribute /*attribute*/, int bytes) {
  function->shared_bytes = bytes;
  return function->shared_bytes <= most_shared_bytes ? result::success : invalid_value;
}

Result cuLaunchKernelEx(const LaunchConfig* config, const Function* function, void** /*pointers*/,
                        const LaunchParameters* parameters) {
  if (config->grid[0] == 0 || config->block[0] > 1024 ||
      config->shared_bytes > function->shared_bytes ||
      *parameters->size != function->entry->parameter_bytes) {
    return invalid_value;
  }
  const auto* first = static_cast<const std::uint64_t*>(parameters->bytes);
  return queue(config->stream, [function, shape = *config,
                                words = std::vector(first, first + *parameters->size / 8)] {
    emulator::run_grid(*function->entry, shape.grid[0], shape.block[0], shape.shared_bytes,
                       words.data());
  });
}

// Memory

Result cuMemPoolCreate(void** pool, const PoolProperties* /*properties*/) {
  return give(pool, &state);
}
Result cuMemPoolSetAttribute(void* /*pool*/, PoolAttribute /*attribute*/, const void* /*value*/) {
  return result::success;
}
Result cuMemPoolTrimTo(void* /*pool*/, std::size_t /*bytes*/) { return result::success; }

Result cuMemAllocFromPoolAsync(void** address, std::size_t bytes, void* /*pool*/, Stream handle) {
  return on_stream(handle, [&](CUstream_st& stream) {
    const Result outcome = allocate(address, bytes);
    // Until the stream gets here, the memory may still be someone else's.
    if (outcome == result::success)
      stream.add([at = *address, bytes] { std::memset(at, 0xcd, bytes); });
    return outcome;
  });
}

Result cuMemFreeAsync(void* address, Stream handle) {
  return on_stream(handle, [&](CUstream_st& stream) {
    if (!stream.capture) stream.add([address] { release(address); });
    return result::success;
  });
}

Result cuMemAlloc_v2(void** address, std::size_t bytes) {
  return on_stream(nullptr, [&](CUstream_st& /*stream*/) { return allocate(address, bytes); });
}

Result cuMemFree_v2(void* address) {
  const Result outcome = cuCtxSynchronize();
  return outcome != result::success ? outcome : cuMemFreeAsync(address, nullptr);
}

Result cuMemHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return cuMemAlloc_v2(address, bytes);
}

Result cuMemcpyAsync(void* to, const void* from, std::size_t bytes, Stream stream) {
  return queue(stream, [=] { std::memcpy(to, from, bytes); });
}

Result cuMemsetD8Async(void* to, unsigned char value, std::size_t bytes, Stream stream) {
  return queue(stream, [=] { std::memset(to, value, bytes); });
}

Result cuPointerGetAttribute(char** on_device, PointerAttribute /*attribute*/, char* address) {
  const std::scoped_lock lock(state.mutex);
  auto allocation = state.allocations.upper_bound(address);
  if (allocation == state.allocations.begin()) return invalid_value;
  --allocation;
  return address < allocation->first + allocation->second ? give(on_device, address)
                                                          : invalid_value;
}

// Streams and graphs

Result cuStreamCreate(Stream* stream, unsigned /*flags*/) {
  const std::scoped_lock lock(state.mutex);
  state.streams.emplace_back().id = state.streams.size() + 1;
  return give(stream, &state.streams.back());
}

Result cuStreamDestroy_v2(Stream handle) {
  return on_stream(handle, [](CUstream_st& stream) { return give(&stream.destroyed, true); });
}

Result cuStreamGetId(Stream handle, unsigned long long* id) {
  return on_stream(handle, [&](CUstream_st& stream) { return give(id, stream.id); });
}

Result cuStreamSynchronize(Stream handle) {
  return on_stream(handle, [](CUstream_st& stream) {
    if (stream.capture) return result::first_of_capture;
    stream.run_until(stream.end());
    return result::success;
  });
}

Result cuStreamIsCapturing(Stream handle, int* status) {
  return on_stream(handle,
                   [&](CUstream_st& stream) { return give(status, stream.capture ? 1 : 0); });
}

Result cuThreadExchangeStreamCaptureMode(CaptureMode* /*mode*/) { return result::success; }

Result cuStreamBeginCapture_v2(Stream handle, CaptureMode /*mode*/) {
  return on_stream(handle, [](CUstream_st& stream) {
    stream.capture = std::make_unique<Graph>();
    return result::success;
  });
}

Result cuStreamEndCapture(Stream handle, Graph** graph) {
  return on_stream(handle, [&](CUstream_st& stream) {
    return stream.capture ? give(graph, stream.capture.release()) : result::first_of_capture;
  });
}

Result cuGraphInstantiateWithFlags(Graph** instance, const Graph* graph,
                                   unsigned long long /*flags*/) {
  return give(instance, new Graph(*graph));
}

Result cuGraphLaunch(const Graph* instance, Stream stream) {
  return queue(stream, [graph = *instance] {
    for (const Work& work : graph) work();
  });
}

Result cuGraphDestroy(Graph* graph) {
  delete graph;
  return result::success;
}
Result cuGraphExecDestroy(Graph* instance) { return cuGraphDestroy(instance); }

// Events

Result cuEventCreate(Event** event, EventFlags /*flags*/) { return give(event, new Event); }

Result cuEventDestroy_v2(Event* event) {
  delete event;
  return result::success;
}

Result cuEventRecord(Event* event, Stream handle) {
  return on_stream(handle, [&](CUstream_st& stream) {
    const auto time = std::make_shared<Clock::time_point>();
    stream.add([time] { *time = Clock::now(); });
    return give(event, Event{&stream, stream.end(), time});
  });
}

Result cuStreamWaitEvent(Stream stream, const Event* event, unsigned /*flags*/) {
  return queue(stream, [recorded = *event] { recorded.stream->run_until(recorded.count); });
}

Result cuEventQuery(const Event* event) {
  const std::scoped_lock lock(state.mutex);
  return event->stream->done >= event->count ? result::success : result::not_ready;
}

Result cuEventSynchronize(const Event* event) {
  const std::scoped_lock lock(state.mutex);
  event->stream->run_until(event->count);
  return result::success;
}

Result cuEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
  return give(milliseconds,
              std::chrono::duration<float, std::milli>(*end->time - *start->time).count());
}

}  // extern "C"
