#pragma once

// wgpu-native aborts the process if the driver fails a submission or a wait, and no callback runs
// first. So Upsweep's own instances reach those few Vulkan functions through wrappers, which note a
// failure and tell wgpu that all went well, as Vulkan allows a lost device to do.

#include "webgpu/handle.hpp"

namespace upsweep::webgpu {

/// Where the wrappers cannot be put in place, this is a plain instance.
Handle<WGPUInstance> create_shielded_instance(const WGPUInstanceDescriptor& descriptor);

/// Whether a wrapper has hidden a failure on this thread since the last time that this was asked.
bool take_hidden_failure();

}  // namespace upsweep::webgpu
