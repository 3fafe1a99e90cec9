#pragma once

// The part of CUDA's driver API that is used here, as of CUDA 12.0.

#include <cstddef>
#include <cstdint>

#include "backend/cuda/runtime/library.hpp"
#include "upsweep/cuda.hpp"

namespace upsweep::cuda {

using Result = int;
using Stream = CUstream_st*;
using ContextHandle = struct OpaqueContext*;
using EventHandle = struct OpaqueEvent*;
using FunctionHandle = struct OpaqueFunction*;
using ModuleHandle = struct OpaqueModule*;
using PoolHandle = struct OpaquePool*;

namespace result {
inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result invalid_context = 201;
inline constexpr Result invalid_handle = 400;
inline constexpr Result not_ready = 600;
inline constexpr Result first_of_capture = 900;
inline constexpr Result last_of_capture = 908;
/// A fault of the hardware, or of any kernel in the process, after which its context is unusable.
inline constexpr Result sticky[] = {214, 700, 702, 710, 714, 715, 716, 717, 718, 719};
}  // namespace result

// NOLINTBEGIN(performance-enum-size): the driver takes an int.
enum class DeviceAttribute : int { multiprocessors = 16, major = 75, minor = 76 };
enum class PointerAttribute : int { device_pointer = 3, device_ordinal = 9 };
enum class FunctionAttribute : int { max_dynamic_shared_bytes = 8 };
enum class PoolAttribute : int { release_threshold = 4 };
enum class CaptureMode : int { global = 0, relaxed = 2 };
enum class EventFlags : int { timed = 0, untimed = 2 };
// NOLINTEND(performance-enum-size)

struct PoolProperties {
  int allocation_type = 1;  ///< Pinned.
  int handle_types = 0;
  int location_type = 1;  ///< A device.
  int device = 0;
  std::uint64_t unused[9] = {};
};

struct LaunchAttribute {
  int id = 6;  ///< Programmatic stream serialization.
  alignas(8) int value[16] = {1};
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Stream stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// The `extra` of a launch, which gives all parameters as one array of bytes.
struct LaunchParameters {
  std::uintptr_t bytes_key = 1;
  const void* bytes = nullptr;
  std::uintptr_t size_key = 2;
  const std::size_t* size = nullptr;
  std::uintptr_t end = 0;
};

[[noreturn]] void fail_driver(Result result, const char* function);

/// A function of the driver. Calling it throws if it fails.
template <class... Parameters>
struct DriverFunction {
  DriverFunction(const Library& library, const char* symbol)
      : name(symbol),
        unchecked(reinterpret_cast<Result (*)(Parameters...)>(library.find(symbol))) {}

  void operator()(Parameters... parameters) const {
    const Result outcome = unchecked(parameters...);
    if (outcome != result::success) fail_driver(outcome, name);
  }

  const char* name;
  Result (*unchecked)(Parameters...);
};

/// Device addresses are passed as pointers, which have the size of the driver's integers.
struct Driver {
  template <class... Parameters>
  using Function = DriverFunction<Parameters...>;
  using Size = std::size_t;

  Library library;
  Function<unsigned> init{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<Result, const char**> error_string{library, "cuGetErrorString"};

  Function<int*> device_count{library, "cuDeviceGetCount"};
  Function<int*, int> device{library, "cuDeviceGet"};
  Function<char*, int, int> device_name{library, "cuDeviceGetName"};
  Function<int*, DeviceAttribute, int> device_attribute{library, "cuDeviceGetAttribute"};
  Function<Size*, int> device_memory{library, "cuDeviceTotalMem_v2"};

  Function<ContextHandle*, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Function<ContextHandle*> current_context{library, "cuCtxGetCurrent"};
  Function<ContextHandle> push_context{library, "cuCtxPushCurrent_v2"};
  Function<ContextHandle*> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<> synchronize_context{library, "cuCtxSynchronize"};

  Function<ModuleHandle*, const void*> load_module{library, "cuModuleLoadData"};
  Function<FunctionHandle*, ModuleHandle, const char*> function{library, "cuModuleGetFunction"};
  Function<FunctionHandle, FunctionAttribute, int> set_function{library, "cuFuncSetAttribute"};
  Function<const LaunchConfig*, FunctionHandle, void**, const LaunchParameters*> launch{
      library, "cuLaunchKernelEx"};

  Function<PoolHandle*, const PoolProperties*> create_pool{library, "cuMemPoolCreate"};
  Function<PoolHandle, PoolAttribute, const void*> set_pool{library, "cuMemPoolSetAttribute"};
  Function<PoolHandle, Size> trim_pool{library, "cuMemPoolTrimTo"};
  Function<void**, Size, PoolHandle, Stream> allocate_async{library, "cuMemAllocFromPoolAsync"};
  Function<void*, Stream> free_async{library, "cuMemFreeAsync"};
  Function<void**, Size> allocate{library, "cuMemAlloc_v2"};
  Function<void*> free{library, "cuMemFree_v2"};
  Function<void**, Size, unsigned> allocate_host{library, "cuMemHostAlloc"};
  Function<void*, const void*, Size, Stream> copy{library, "cuMemcpyAsync"};
  Function<void*, unsigned char, Size, Stream> fill{library, "cuMemsetD8Async"};
  Function<void*, PointerAttribute, const void*> pointer_attribute{library,
                                                                   "cuPointerGetAttribute"};

  Function<Stream> synchronize_stream{library, "cuStreamSynchronize"};
  Function<Stream, unsigned long long*> stream_id{library, "cuStreamGetId"};
  Function<Stream, int*> capture_status{library, "cuStreamIsCapturing"};
  Function<CaptureMode*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Function<Stream, EventHandle, unsigned> wait_for_event{library, "cuStreamWaitEvent"};

  Function<EventHandle*, EventFlags> create_event{library, "cuEventCreate"};
  Function<EventHandle> destroy_event{library, "cuEventDestroy_v2"};
  Function<EventHandle, Stream> record_event{library, "cuEventRecord"};
  Function<EventHandle> query_event{library, "cuEventQuery"};
  Function<EventHandle> synchronize_event{library, "cuEventSynchronize"};
  Function<float*, EventHandle, EventHandle> elapsed_milliseconds{library, "cuEventElapsedTime"};
};

/// Throws `unsupported` where there is none.
const Driver& load_driver();
/// Once it has been loaded, as it has wherever there is a `Gpu`.
const Driver& driver() noexcept;

}  // namespace upsweep::cuda
