#include "tensors.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "api/cuda.hpp"
#include "api/inspect.hpp"
#include "arrays.hpp"
#include "cuda.hpp"
#include "dlpack.hpp"
#include "gil.hpp"

namespace upsweep::python {
namespace {

using namespace nb::literals;
using IntPair = std::pair<int, int>;

constexpr IntPair host_device{nb::device::cpu::value, 0};

/// Where DLPack finds a tensor. WebGPU's memory is not shared, so a copy on the host stands for it.
IntPair dlpack_device(const PyTensor& tensor) {
  if (tensor.device().backend() != Backend::cuda) return host_device;
  return {nb::device::cuda::value, api::cuda_backend(tensor.device(), "__dlpack_device__").index()};
}

nb::object to_numpy(const PyTensor& tensor) {
  check_usable(tensor.device());
  nb::object array = new_array(tensor.dtype(), tensor.shape());
  const MutableTensorView view = view_of(array);
  {
    const WithoutGil unlocked;
    tensor.read(view);
  }
  return array;
}

nb::object only_element(const PyTensor& tensor) {
  if (tensor.shape().element_count() != 1) {
    const nb::str message(
        "a Tensor of shape {} is not one number or truth value: use its numpy(), as in "
        "tensor.numpy().any()");
    throw nb::type_error(message.format(shape_tuple(tensor.shape())).c_str());
  }
  return to_numpy(tensor).attr("item")();
}

/// Element by element, as NumPy compares. `operation` is Py_EQ or one of its kind.
nb::object compare(const PyTensor& tensor, nb::handle other, int operation) {
  if (other.is_none()) return nb::not_implemented();
  // NumPy would leave the comparison to a PyTorch tensor, which answers False.
  const nb::object right =
      nb::hasattr(other, "__dlpack__") ? plain_array(other) : nb::borrow(other);
  return checked(PyObject_RichCompare(to_numpy(tensor).ptr(), right.ptr(), operation));
}

nb::object export_tensor(nb::pointer_and_handle<PyTensor> self, nb::handle stream,
                         std::optional<IntPair> max_version, std::optional<IntPair> dl_device,
                         std::optional<bool> copy) {
  const bool versioned = max_version && max_version->first >= 1;
  const IntPair home = dlpack_device(*self.p);
  const IntPair wanted = dl_device.value_or(home);
  if (wanted == home && home != host_device) {
    if (copy == true) throw nb::buffer_error("a Tensor on CUDA is copied only to host memory");
    return export_cuda(*self.p, self.h, stream, versioned);
  }
  if (!stream.is_none() || wanted != host_device) {
    throw nb::buffer_error(
        "a Tensor is exported only where it lies, or to host memory with no stream");
  }
  const bool on_host = api::uses_host_memory(self.p->device());
  if (on_host && copy != true) return to_dlpack(self.p->view(), self.h, versioned, false);
  if (copy == false) throw nb::buffer_error("a Tensor on a GPU can be exported only as a copy");
  const nb::object array = to_numpy(*self.p);
  return to_dlpack(view_of(array), array, versioned, true);
}

}  // namespace

void bind_tensor(nb::class_<PyTensor>& tensor) {
  tensor.def_prop_ro("shape", [](const PyTensor& self) { return shape_tuple(self.shape()); })
      .def_prop_ro("dtype", [](const PyTensor& self) { return to_numpy_dtype(self.dtype()); })
      .def_prop_ro("device", [](const PyTensor& self) { return PyDevice(self.device()); })
      .def("numpy", to_numpy,
           "Waits for the tensor, and copies it into a new array.\n\n"
           "On a GPU, this is where a bad index in a scatter that led to it raises IndexError.")
      .def(
          "__array__",
          [](const PyTensor& self, nb::handle dtype, nb::handle copy) {
            if (copy.is(Py_False)) throw nb::value_error("reading a Tensor always copies it");
            const nb::object array = to_numpy(self);
            return dtype.is_none() ? array : array.attr("astype")(dtype, "copy"_a = false);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "Shares a tensor in host or CUDA memory. One on WebGPU is copied to the host.")
      .def("__dlpack_device__", dlpack_device)
      .def("__bool__", [](const PyTensor& self) { return nb::bool_(only_element(self)); })
      .def("__int__", [](const PyTensor& self) { return nb::int_(only_element(self)); })
      .def("__float__", [](const PyTensor& self) { return nb::float_(only_element(self)); })
      .def("__repr__", [](const PyTensor& self) {
        return nb::str("<Tensor {} {} on {}>")
            .format(name_of(self.dtype()), shape_tuple(self.shape()), self.device().name());
      });

  constexpr std::pair<const char*, int> comparisons[] = {{"__eq__", Py_EQ}, {"__ne__", Py_NE},
                                                         {"__lt__", Py_LT}, {"__le__", Py_LE},
                                                         {"__gt__", Py_GT}, {"__ge__", Py_GE}};
  for (const auto& [name, code] : comparisons) {
    tensor.def(
        name,
        [operation = code](const PyTensor& self, nb::handle other) {
          return compare(self, other, operation);
        },
        "other"_a.none());
  }
}

}  // namespace upsweep::python
