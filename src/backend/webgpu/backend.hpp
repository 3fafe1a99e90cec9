#pragma once

// The WebGPU back end as the API sees it, free of webgpu.h so that a build can leave it out.

#include <cstdint>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "upsweep/webgpu.hpp"

namespace upsweep::webgpu {

/// What `CallContext::stream` points to on this back end. Without one, each call is submitted.
struct Encoder {
  Recorded& recorded;
  WGPUCommandEncoder handle;
};

/// Adds what upsweep/webgpu.hpp offers to an application that has its own device.
class Backend : public backend::Backend {
 public:
  virtual bool is_adopted() const = 0;
  virtual std::shared_ptr<backend::Buffer> wrap(WGPUBuffer buffer, std::uint64_t offset,
                                                std::int64_t bytes) = 0;
  virtual std::shared_ptr<Recorded> new_recording() = 0;
  virtual void check_indices(Recorded& recorded) = 0;
};

std::unique_ptr<Backend> open(const WebGpuOptions& options);
std::unique_ptr<Backend> adopt(WGPUDevice device);
/// One that a `LossShield` can guard, or a plain one where the system does not allow that.
WGPUInstance create_instance(const WGPUInstanceDescriptor* descriptor);
std::vector<AdapterInfo> adapters();

}  // namespace upsweep::webgpu
