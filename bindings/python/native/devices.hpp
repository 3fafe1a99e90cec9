#pragma once

#include <nanobind/nanobind.h>

namespace upsweep::python {

/// Adds Device, Tensor and AdapterInfo.
void bind_devices(nanobind::module_& module);

}  // namespace upsweep::python
