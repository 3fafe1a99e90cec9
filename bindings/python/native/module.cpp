// upsweep._native: the module's contents, and how the library's errors become Python's.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include "arrays.hpp"
#include "call.hpp"
#include "cuda.hpp"
#include "devices.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"
#include "torch.hpp"
#include "torch_kernel.hpp"
#include "torch_recorder.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::python {
namespace {

void translate(const std::exception_ptr& thrown, void* unsupported) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type = PyExc_RuntimeError;
    if (error.code() == ErrorCode::invalid_argument) type = PyExc_ValueError;
    if (error.code() == ErrorCode::index_out_of_range) type = PyExc_IndexError;
    if (error.code() == ErrorCode::out_of_memory) type = PyExc_MemoryError;
    if (error.code() == ErrorCode::unsupported) type = static_cast<PyObject*>(unsupported);
    PyErr_Format(type, "%s", error.what());
  }
}

void bind_errors(nb::module_& module) {
  // Callers may see it as a bad argument or as a lack of the machine's, so it has both bases.
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_RuntimeError));
  PyObject* unsupported =
      PyErr_NewExceptionWithDoc("upsweep.UnsupportedError",
                                "The device cannot do this, as with float64 arithmetic on WebGPU, "
                                "or there is no such device.",
                                bases.ptr(), nullptr);
  if (unsupported == nullptr) throw nb::python_error();
  module.attr("UnsupportedError") = nb::handle(unsupported);
  nb::register_exception_translator(translate, unsupported);
}

void bind(nb::module_& module) {
  using namespace nb::literals;
  // Tensors that a daemon thread or another module's cache holds at exit are no fault.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_devices(module);
  bind_cuda(module);
  bind_recorder(module);
  bind_torch_kernel(module);
  module.attr("version") = version();
  module.def("call", call, "name"_a, "inputs"_a, "outputs"_a.none(), "device"_a.none(),
             "settings"_a);
  module.def("use_torch_threads", use_torch_threads, "parallel_for"_a);
  module.def("input_names", input_names, "name"_a);
  module.def("output_names", output_names, "name"_a, "settings"_a);
  module.def("takes_integers", takes_integers, "name"_a, "settings"_a);
  module.def(
      "can_borrow",
      [](nb::handle array, bool to_write) { return borrow(array, to_write).has_value(); },
      "array"_a, "to_write"_a);
  module.def("reduce_array", reduce_array, "name"_a, "x"_a, "axes"_a.none(), "keepdims"_a,
             "dtype"_a = nb::none(), "out"_a = nb::none());
  module.def("reduce_floats", reduce_floats, "name"_a, "x"_a.none(), "axes"_a.none(),
             "keepdims"_a = false);
  module.def("sums_from_starts", sums_from_starts, "x"_a, "starts"_a, "axis"_a.none(), "dtype"_a);
  module.def("from_dlpack", from_dlpack, "capsule"_a, "to_write"_a);
  module.def(
      "known_dtype", [](nb::handle dtype) { return to_numpy_dtype(from_numpy_dtype(dtype)); },
      "dtype"_a);
}

}  // namespace
}  // namespace upsweep::python

NB_MODULE(_native, module) { upsweep::python::bind(module); }
