#pragma once

// NumPy arrays as views, and back. NumPy is imported on first use, since importing it starts
// threads.

#include <nanobind/nanobind.h>

#include <optional>

#include "upsweep/view.hpp"

namespace upsweep::python {

namespace nb = nanobind;

/// The memory of a plain, dense, aligned NumPy array in native byte order; nothing for any other.
std::optional<MutableTensorView> borrow(nb::handle object, bool to_write);

/// The same, for an array that is known to be such a one.
MutableTensorView view_of(nb::handle array);

/// A NumPy array with unspecified contents.
nb::object new_array(DType dtype, const Shape& shape);

/// A NumPy array over a DLPack capsule's memory. Unlike `numpy.from_dlpack`, it takes bfloat16.
nb::object array_from_dlpack(nb::handle capsule);

nb::object to_numpy_dtype(DType dtype);
/// Takes all that `numpy.dtype` does.
DType from_numpy_dtype(nb::handle dtype);

}  // namespace upsweep::python
