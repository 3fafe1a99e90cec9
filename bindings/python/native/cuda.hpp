#pragma once

// Other libraries' CUDA arrays as tensors, and calls on their streams. upsweep/_cuda.py uses it.

#include <nanobind/ndarray.h>

#include <functional>

#include "drivers.hpp"
#include "upsweep/cuda.hpp"

namespace upsweep::python {

void bind_cuda(nanobind::module_& module);

/// The GPU at that position, for this process.
Device cuda_device(int index);

/// Refuses an array that has a negative stride, or is not in CUDA memory.
Tensor wrap_cuda_array(const nanobind::dlpack::dltensor& array);

/// Scratch from a function that needs the GIL, and keeps what it gives alive through the call.
class CallbackAllocator final : public std::pmr::memory_resource {
 public:
  explicit CallbackAllocator(std::function<void*(std::size_t)> allocate)
      : allocate_(std::move(allocate)) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const nanobind::gil_scoped_acquire locked;
    return allocate_(bytes);
  }
  void do_deallocate(void* /*address*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::function<void*(std::size_t)> allocate_;
};

/// A DLPack capsule over a CUDA tensor's memory, for a consumer that names its `stream` as the
/// array API standard does. `owner` is kept alive.
nanobind::object export_cuda(const PyTensor& tensor, nanobind::handle owner,
                             nanobind::handle stream, bool versioned);

}  // namespace upsweep::python
