#pragma once

// For upsweep/numpy.py: calls that NumPy makes at the cache's speed, where a few lines of Python
// would be a tenth of the time.

#include <nanobind/nanobind.h>

#include <string_view>

namespace upsweep::python {

/// The reduction of that name, with NumPy's `axes`, in the order of memory. It may write to `out`,
/// and then returns that.
nanobind::object reduce_array(std::string_view name, nanobind::handle x, nanobind::handle axes,
                              bool keepdims, nanobind::handle dtype, nanobind::handle out);

/// The same into a new array or scalar of the same type. It returns None unless `x` is an array of
/// floats that has an axis and an element, and needs no copy.
nanobind::object reduce_floats(std::string_view name, nanobind::handle x, nanobind::handle axes,
                               bool keepdims);

/// As NumPy's `add.reduceat`. Returns None if the starts fall, or one is off the axis.
nanobind::object sums_from_starts(nanobind::handle x, nanobind::handle starts,
                                  nanobind::handle axis, nanobind::handle dtype);

}  // namespace upsweep::python
