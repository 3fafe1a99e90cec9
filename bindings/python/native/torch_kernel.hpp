#pragma once

// `TorchKernel`: an operator, called as one of upsweep.torch's. upsweep/_native.pyi describes it.

#include <nanobind/nanobind.h>

namespace upsweep::python {

void bind_torch_kernel(nanobind::module_& module);

}  // namespace upsweep::python
