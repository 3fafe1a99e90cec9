#pragma once

#include <nanobind/nanobind.h>

#include "drivers.hpp"

namespace upsweep::python {

/// Adds the properties and methods of Tensor.
void bind_tensor(nanobind::class_<PyTensor>& tensor);

}  // namespace upsweep::python
