#pragma once

#include <nanobind/nanobind.h>

#include "upsweep/tensor.hpp"

namespace upsweep::python {

/// Adds Device, Tensor and AdapterInfo.
void bind_devices(nanobind::module_& module);

/// The devices that "cpu" and "webgpu" name. Each is opened on first use, and never closed: a
/// daemon thread may be using it when the process exits. Call them without the GIL.
const Device& default_cpu();
const Device& default_gpu();

/// Throws for a GPU in a forked child, where its driver would wait for threads that are gone.
void check_usable(const Device& device);

}  // namespace upsweep::python
