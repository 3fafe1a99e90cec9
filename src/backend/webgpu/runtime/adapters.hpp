#pragma once

#include "backend/webgpu/runtime/handle.hpp"
#include "upsweep/device.hpp"

namespace upsweep::webgpu {

struct Adapter {
  Handle<WGPUAdapter> handle;
  AdapterInfo info;
  WGPUAdapterType type;
};

/// See `WebGpuOptions::adapter`.
Adapter find_adapter(const std::string& wanted);

}  // namespace upsweep::webgpu
