#pragma once

// Upsweep on an application's own CUDA memory and streams. See docs/cuda.md.

#include <memory>
#include <memory_resource>

#include "upsweep/export.hpp"
#include "upsweep/tensor.hpp"

/// What cudaStream_t and CUstream point to, as CUDA's headers declare it.
struct CUstream_st;

/// Names here may still change from one release to the next.
namespace upsweep::experimental {

/// A tensor whose elements lie at `address` on a CUDA device, with no copy. They need to be aligned
/// only to their own size. The memory stays yours, and must outlive the work that uses it.
UPSWEEP_API Tensor wrap_pointer(const Device& device, void* address, DType dtype,
                                const Shape& shape, Strides strides = {});

/// Where the elements of a tensor on a CUDA device lie.
UPSWEEP_API void* device_pointer(const Tensor& tensor);

/// While it lives, this thread's calls on a CUDA device go to `stream` instead of the default
/// stream. Scopes may nest.
class StreamScope {
 public:
  /// `allocator`, if given, provides the calls' scratch in device memory. It is given back as soon
  /// as a call is queued, so it must not be used again but by later work on that stream.
  UPSWEEP_API StreamScope(Device device, CUstream_st* stream,
                          std::pmr::memory_resource* allocator = nullptr);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  UPSWEEP_API ~StreamScope();

 private:
  Device device_;
  std::shared_ptr<void> scope_;
};

}  // namespace upsweep::experimental
