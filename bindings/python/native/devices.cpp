#include "devices.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "api/backends.hpp"
#include "api/inspect.hpp"
#include "arrays.hpp"
#include "cuda.hpp"
#include "drivers.hpp"
#include "gil.hpp"
#include "settings.hpp"
#include "tensors.hpp"

namespace upsweep::python {
namespace {

using namespace nb::literals;

PyTensor upload(const PyDevice& device, nb::handle values) {
  check_usable(device);
  const nb::object array = plain_array(values, !api::uses_host_memory(device));
  const TensorView view = view_of(array);
  const WithoutGil unlocked;
  return device.upload(view);
}

PyTensor empty(const PyDevice& device, nb::handle shape, nb::handle dtype) {
  check_usable(device);
  const Shape extents(parse_integers("shape", shape));
  const DType type = from_numpy_dtype(dtype);
  const WithoutGil unlocked;
  return device.empty(type, extents);
}

void bind_adapter_info(nb::module_& module) {
  nb::class_<AdapterInfo>(module, "AdapterInfo", "A GPU, or a driver that stands in for one.")
      .def_ro("name", &AdapterInfo::name)
      .def_ro("driver", &AdapterInfo::driver)
      .def_ro("api", &AdapterInfo::api, "The graphics API underneath, such as 'Vulkan'.")
      .def_ro("software", &AdapterInfo::software, "True for a driver that runs on the CPU.")
      .def_ro("features", &AdapterInfo::features, "Its optional features that Upsweep uses.")
      .def("__repr__", [](const AdapterInfo& self) { return "<AdapterInfo " + self.name + ">"; });
}

void bind_device(nb::class_<PyDevice>& device) {
  const nb::call_guard<WithoutGil> unlocked;
  device
      .def_static(
          "cpu", [](int threads) { return PyDevice(Device::cpu({threads})); }, "threads"_a = 0,
          "The CPU. 0 threads means one for each core. Results do not depend on the number.")
      .def_static(
          "webgpu",
          [](const std::string& adapter, bool optional_features, bool default_limits) {
            claim_driver(Backend::webgpu);
            return PyDevice(Device::webgpu({adapter, optional_features, default_limits}));
          },
          "adapter"_a = "", nb::kw_only(), "optional_features"_a = true, "default_limits"_a = false,
          unlocked,
          "Opens a GPU. Keep it: it holds the compiled pipelines.\n\n"
          "`adapter` is part of a name, or a position in `adapters()` as a string. The other two\n"
          "can keep it to the features and limits that every WebGPU device has.")
      .def_static(
          "cuda", [](int index) { return PyDevice(cuda_device(index)); }, "index"_a = 0, unlocked,
          "An NVIDIA GPU, by its position among those that the process sees.")
      .def_static(
          "reference", [] { return PyDevice(Device::reference()); },
          "Slow, plain code that defines each operator, in both orders.")
      .def_static(
          "adapters",
          [] {
            claim_driver(Backend::webgpu);
            return Device::adapters();
          },
          unlocked, "This machine's WebGPU adapters, the preferred one first.")
      .def_prop_ro(
          "backend", [](const PyDevice& self) { return api::name_of(self.backend()); },
          "The back end's name, such as 'cpu'.")
      .def_prop_ro("name", [](const PyDevice& self) { return self.name(); })
      .def("upload", upload, "values"_a, "A tensor on this device with a copy of an array.")
      .def("empty", empty, "shape"_a, "dtype"_a, "A tensor here with unspecified contents.")
      .def(
          "synchronize",
          [](const PyDevice& self) {
            check_usable(self);
            self.synchronize();
          },
          unlocked,
          "Waits for all work given so far. Reading a tensor waits as needed.\n\n"
          "Raises IndexError for a scatter's bad index that nothing has reported yet.")
      .def(
          "__eq__", [](const PyDevice& a, const PyDevice& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const PyDevice& self) { return static_cast<int>(self.backend()); })
      .def("__repr__", [](const PyDevice& self) { return "<Device " + self.name() + ">"; });
}

}  // namespace

void bind_devices(nb::module_& module) {
  default_device(Backend::cpu);  // Now, so that no fork finds it half open. It starts no thread.
  bind_adapter_info(module);
  nb::class_<PyDevice> device(module, "Device",
                              "Where tensors live and operators run. Any thread may use it.");
  nb::class_<PyTensor> tensor(module, "Tensor",
                              "A dense array that lives on a device. Operators on tensors give "
                              "tensors, and on a GPU do not wait.");
  bind_device(device);
  bind_tensor(tensor);
}

}  // namespace upsweep::python
