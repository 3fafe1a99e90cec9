#pragma once

#include <nanobind/nanobind.h>

namespace upsweep::python {

/// The sums, of that `dtype`, of the segments that NumPy's `reduceat` makes of `starts`. Returns
/// those and the numbers of the empty segments, or None in place of the numbers if there are none.
/// Returns None if the starts fall, or one is off the axis.
nanobind::object sums_from_starts(nanobind::handle x, nanobind::handle starts,
                                  nanobind::handle axis, nanobind::handle dtype);

}  // namespace upsweep::python
