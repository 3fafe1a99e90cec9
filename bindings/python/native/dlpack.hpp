#pragma once

// DLPack capsules, in and out. Unlike NumPy's own, these may hold bfloat16.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "upsweep/view.hpp"

namespace upsweep::python {

namespace nb = nanobind;

/// A NumPy array over a capsule's memory. With `to_write`, refuses a capsule that holds a copy.
nb::object from_dlpack(nb::handle capsule, bool to_write);

/// A capsule over `values`, which keeps `owner` alive. A `versioned` one is of DLPack 1, and tells
/// its consumer whether it `is_copy`.
nb::object to_dlpack(const TensorView& values, nb::handle owner, bool versioned, bool is_copy);

}  // namespace upsweep::python
