#pragma once

#include <nanobind/nanobind.h>

namespace upsweep::python {

/// The sums, of that `dtype`, of the segments that NumPy's `reduceat` makes of `starts`. They may
/// start with one more, of the rows before the first start. With them comes an array of the numbers
/// of the empty segments, which have yet to get their elements, or None if there are no such.
/// Returns None if the starts fall, or one is off the axis.
nanobind::object sums_from_starts(nanobind::handle x, nanobind::handle starts,
                                  nanobind::handle axis, nanobind::handle dtype);

}  // namespace upsweep::python
