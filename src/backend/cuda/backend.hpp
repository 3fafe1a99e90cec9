#pragma once

#include <functional>
#include <memory>

#include "backend/backend.hpp"

namespace upsweep::cuda {

/// A call's `stream` is a CUstream.
class Backend : public backend::Backend {
 public:
  /// The GPU's position among those that the process sees.
  virtual int index() const = 0;

  /// The application's device memory. `check` asks the driver whether that is what it is.
  virtual std::shared_ptr<backend::Buffer> wrap(void* address, std::int64_t bytes, bool check) = 0;

  /// Readies a buffer for another library, which will use it on `stream`.
  virtual void share(backend::Buffer& buffer, void* stream) = 0;

  /// Returns a function that says whether the work now on `stream` has finished.
  virtual std::function<bool()> fence(void* stream) = 0;
};

/// Each GPU is opened once and never closed, as CUDA's runtime does. A tensor or a graph can then
/// outlive any `Device`, and a bad index is seen by all who use that GPU.
std::shared_ptr<Backend> open(int index);

}  // namespace upsweep::cuda
