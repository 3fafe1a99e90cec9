#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

namespace upsweep::python {

/// From the `starts` that NumPy's `reduceat` takes, a dense int64 array, to the offsets of an axis
/// of `length`. Rows before the first start make a segment too. Returns those offsets and the
/// numbers of the starts that equal the next; or None if starts fall, or one is off the axis.
nanobind::object offsets_of_starts(nanobind::handle starts, std::int64_t length);

}  // namespace upsweep::python
