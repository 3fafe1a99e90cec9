#pragma once

// NumPy arrays as views, and back. NumPy is imported on first use, since importing it starts
// threads.

#include <nanobind/nanobind.h>

#include <optional>
#include <span>

#include "core/extents.hpp"
#include "upsweep/view.hpp"

namespace upsweep::python {

namespace nb = nanobind;

/// Takes over the result of a call to Python's C API, and throws if the call failed.
nb::object checked(PyObject* result);

/// The memory of a plain, aligned NumPy array in native byte order, with no negative stride;
/// nothing for any other. One `to_write` must also fill its memory, with its axes in any order.
std::optional<MutableTensorView> borrow(nb::handle object, bool to_write);

/// The same for reading, but it turns round each axis that has a negative stride, and sets its bit.
std::optional<MutableTensorView> borrow_forwards(nb::handle object, AxisSet& reversed);

/// The same, for an array that `borrow` is known to take.
MutableTensorView view_of(nb::handle array);

/// A NumPy array with unspecified contents.
nb::object new_array(DType dtype, const Shape& shape, const Strides& strides = {});

/// A NumPy array over memory that `owner` keeps alive. `strides` are in bytes.
nb::object array_over(void* data, DType dtype, const Shape& shape, const std::int64_t* strides,
                      bool writable, nb::handle owner);

/// A NumPy array with those elements, whose axes lie in the same order. `strides` may be negative.
nb::object copy_of(const void* first, DType dtype, const Shape& shape, Strides strides);

/// NumPy's scalar in place of an array that has no axes.
nb::object scalar_or_array(nb::object array);

/// An array that `view_of` takes, from any input that an operator takes. With `for_gpu`, Python's
/// floats become float32.
nb::object plain_array(nb::handle values, bool for_gpu = false);

/// A tuple of `count` items, of which `item(i)` makes each. It is much faster than a list's.
template <class Item>
nb::tuple tuple_of(std::size_t count, Item item) {
  auto made = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(count)));
  if (!made.is_valid()) throw nb::python_error();
  for (std::size_t i = 0; i < count; ++i)
    PyTuple_SetItem(made.ptr(), static_cast<Py_ssize_t>(i), nb::object(item(i)).release().ptr());
  return made;
}

/// `out` is a tensor, or already a tuple.
inline nb::tuple as_tuple(nb::handle out) {
  return nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out);
}

/// The only one, or else the tuple.
inline nb::object unpacked(const nb::tuple& results) {
  return results.size() == 1 ? nb::object(results[0]) : nb::object(results);
}

/// Of extents or strides.
nb::tuple shape_tuple(std::span<const std::int64_t> shape);

nb::object to_numpy_dtype(DType dtype);
/// Takes all that `numpy.dtype` does.
DType from_numpy_dtype(nb::handle dtype);

}  // namespace upsweep::python
