#pragma once

// Other libraries' CUDA arrays as tensors, and calls on their streams. upsweep/_cuda.py uses it.

#include <nanobind/nanobind.h>

#include "drivers.hpp"

namespace upsweep::python {

void bind_cuda(nanobind::module_& module);

/// The GPU at that position, for this process.
Device cuda_device(int index);

/// A DLPack capsule over a CUDA tensor's memory, for a consumer that names its `stream` as the
/// array API standard does. `owner` is kept alive.
nanobind::object export_cuda(const PyTensor& tensor, nanobind::handle owner,
                             nanobind::handle stream, bool versioned);

}  // namespace upsweep::python
