#include "devices.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <atomic>

#include "arrays.hpp"
#include "gil.hpp"
#include "settings.hpp"
#include "upsweep/error.hpp"

namespace upsweep::python {
namespace {

using namespace nb::literals;

/// Notes the process that first loads a GPU driver, and refuses its forked children.
void claim_driver() {
  static std::atomic<pid_t> owner{0};
  pid_t first = 0;
  if (!owner.compare_exchange_strong(first, getpid()) && first != getpid()) {
    throw Error(ErrorCode::unsupported,
                "WebGPU cannot be used in a process that was forked after its parent used it: use "
                "the CPU, or multiprocessing's 'spawn' start method");
  }
}

Device open_gpu(const WebGpuOptions& options) {
  claim_driver();
  return Device::webgpu(options);
}

std::string_view backend_name(const Device& device) {
  constexpr std::string_view names[] = {"cpu", "webgpu", "reference"};
  return names[static_cast<std::size_t>(device.backend())];
}

nb::tuple shape_tuple(const Tensor& tensor) {
  return nb::tuple(nb::cast(std::vector(tensor.shape().begin(), tensor.shape().end())));
}

nb::object to_numpy(const Tensor& tensor) {
  check_usable(tensor.device());
  nb::object array = new_array(tensor.dtype(), tensor.shape());
  const MutableTensorView view = view_of(array);
  {
    const WithoutGil unlocked;
    tensor.read(view);
  }
  return array;
}

Tensor upload(const Device& device, nb::handle values) {
  check_usable(device);
  const nb::object array = nb::module_::import_("upsweep._operands").attr("to_upload")(values);
  const TensorView view = view_of(array);
  const WithoutGil unlocked;
  return device.upload(view);
}

Tensor empty(const Device& device, nb::handle shape, nb::handle dtype) {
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

void bind_device(nb::class_<Device>& device) {
  const nb::call_guard<WithoutGil> unlocked;
  device
      .def_static(
          "cpu", [](int threads) { return threads == 0 ? default_cpu() : Device::cpu({threads}); },
          "threads"_a = 0, "The CPU. 0 threads takes one a core. Results do not depend on it.")
      .def_static(
          "webgpu",
          [](const std::string& adapter, bool optional_features, bool default_limits) {
            return open_gpu({adapter, optional_features, default_limits});
          },
          "adapter"_a = "", nb::kw_only(), "optional_features"_a = true, "default_limits"_a = false,
          unlocked,
          "Opens a GPU. Keep it: it holds the compiled pipelines.\n\n"
          "`adapter` is part of a name, or a position in `adapters()` as a string. The other two\n"
          "can keep it to the features and limits that every WebGPU device has.")
      .def_static("reference", &Device::reference,
                  "Slow, plain loops that define each operator. Always serial.")
      .def_static(
          "adapters",
          [] {
            claim_driver();
            return Device::adapters();
          },
          unlocked, "This machine's WebGPU adapters, the preferred one first.")
      .def_prop_ro("backend", backend_name, "'cpu', 'webgpu' or 'reference'.")
      .def_prop_ro("name", &Device::name)
      .def("upload", upload, "values"_a, "A tensor on this device with a copy of an array.")
      .def("empty", empty, "shape"_a, "dtype"_a, "A tensor here with unspecified contents.")
      .def(
          "synchronize",
          [](const Device& self) {
            check_usable(self);
            self.synchronize();
          },
          unlocked, "Waits for all work given so far. Reading a tensor does this as needed.")
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Device& self) { return static_cast<int>(self.backend()); })
      .def("__repr__", [](const Device& self) { return "<Device " + self.name() + ">"; });
}

void bind_tensor(nb::class_<Tensor>& tensor) {
  tensor.def_prop_ro("shape", shape_tuple)
      .def_prop_ro("dtype", [](const Tensor& self) { return to_numpy_dtype(self.dtype()); })
      .def_prop_ro("device", [](const Tensor& self) { return self.device(); })
      .def("numpy", to_numpy,
           "Waits for the tensor, and copies it into a new array.\n\n"
           "On a GPU, this is where a bad index in a scatter that led to it raises IndexError.")
      .def(
          "__array__",
          [](const Tensor& self, nb::handle dtype, nb::handle copy) {
            if (copy.is(Py_False)) throw nb::value_error("reading a Tensor always copies it");
            const nb::object array = to_numpy(self);
            return dtype.is_none() ? array : array.attr("astype")(dtype, "copy"_a = false);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const Tensor& self) {
        return nb::str("<Tensor {} {} on {}>")
            .format(name_of(self.dtype()), shape_tuple(self), self.device().name());
      });
}

}  // namespace

const Device& default_cpu() {
  static const Device* const device = new Device(Device::cpu());
  return *device;
}

const Device& default_gpu() {
  claim_driver();
  static const Device* const device = new Device(open_gpu({}));
  return *device;
}

void check_usable(const Device& device) {
  if (device.backend() == Backend::webgpu) claim_driver();
}

void bind_devices(nb::module_& module) {
  bind_adapter_info(module);
  nb::class_<Device> device(module, "Device",
                            "Where tensors live and operators run. Any thread may use it.");
  nb::class_<Tensor> tensor(module, "Tensor",
                            "A dense array that lives on a device. Operators on tensors give "
                            "tensors, and on a GPU do not wait.");
  bind_device(device);
  bind_tensor(tensor);
}

}  // namespace upsweep::python
