#include "call.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "api/backends.hpp"
#include "api/call.hpp"
#include "api/inspect.hpp"
#include "arrays.hpp"
#include "drivers.hpp"
#include "gil.hpp"
#include "settings.hpp"
#include "torch_call.hpp"

namespace upsweep::python {
namespace {

/// The inputs and outputs of one call. The caller keeps their Python objects alive.
class Operands {
 public:
  std::vector<Input> inputs;
  std::vector<Output> outputs;

  explicit Operands(const ops::Operator& op) {
    inputs.reserve(op.inputs.size());
    outputs.reserve(op.outputs.size());
  }

  /// False if the object must be converted first.
  bool add(nb::handle object, bool is_output) {
    std::optional<MutableTensorView>& view = views_.at(inputs.size() + outputs.size());
    view = borrow(object, is_output);
    if (view) {
      push(*view, is_output);
      return true;
    }
    PyTensor* tensor = nullptr;
    if (!nb::try_cast(object, tensor, false) || tensor == nullptr) return false;
    const Device& device = tensor->device();
    if (home_ == nullptr || !api::uses_host_memory(device)) home_ = &device;
    push(*tensor, is_output);
    return true;
  }

  /// Where the tensors among them live, a GPU before any other. Null if all are arrays.
  const Device* home() const { return home_; }

 private:
  void push(const Output& operand, bool is_output) {
    if (is_output) {
      outputs.push_back(operand);
    } else {
      inputs.push_back(operand);
    }
  }

  std::array<std::optional<MutableTensorView>, ops::role_count> views_;
  const Device* home_ = nullptr;
};

const Device& choose_device(nb::handle wanted, const Device* home) {
  if (wanted.is_none()) return home != nullptr ? *home : default_device(Backend::cpu);
  if (nb::isinstance<PyDevice>(wanted)) return nb::cast<const PyDevice&>(wanted);

  const std::size_t named = parse_choice("device, if not a Device,", wanted, api::backend_names());
  const Backend kind = api::backends()[named].kind;
  return home != nullptr && home->backend() == kind ? *home : default_device(kind);
}

/// From `new_result` unless that is None. Otherwise Tensors if any input is one, else arrays.
nb::tuple new_outputs(const ops::Lowered& lowered, const Device& device, bool resident,
                      nb::handle new_result) {
  const auto make = [&](const ops::Port& port) -> nb::object {
    const DType type = lowered.type_of(port);
    const Shape& shape = lowered.shape_of(port);
    const Strides& strides = lowered.strides_of(port);
    if (!new_result.is_none())
      return new_result(shape_tuple(shape), name_of(type), shape_tuple(strides));
    if (!resident) return new_array(type, shape, strides);
    return nb::cast([&]() -> PyTensor {
      const WithoutGil unlocked;
      return device.empty(type, shape);
    }());
  };
  // In order, since a caller's `new_result` pairs its arrays with the results by their turn.
  nb::list outputs;
  for (const ops::Port& port : lowered.outputs) outputs.append(make(port));
  return nb::tuple(outputs);
}

bool is_method(nb::handle object) {
  static const nb::handle type =
      nb::object(nb::module_::import_("types").attr("MethodType")).release();
  return object.type().is(type);
}

nb::list names_of(std::span<const ops::Port> ports) {
  nb::list names;
  for (const ops::Port& port : ports) names.append(port.name);
  return names;
}

}  // namespace

const ops::Operator& find_operator(std::string_view name) {
  const auto found = std::ranges::find(ops::operators(), name, &ops::Operator::name);
  if (found == ops::operators().end()) throw nb::value_error("no such operator");
  return *found;
}

nb::object call(std::string_view name, const nb::tuple& inputs, nb::handle outputs,
                nb::handle device, const nb::dict& settings) {
  const ops::Operator& op = find_operator(name);
  if (device.is_none()) {
    if (nb::object result = call_on_torch(op, inputs, outputs, settings); result.is_valid())
      return result;
  }
  Operands operands(op);
  const auto add_all = [&](const nb::tuple& objects, bool are_outputs) {
    for (const nb::handle object : objects) {
      if (!operands.add(object, are_outputs)) return false;
    }
    return true;
  };

  const ops::Settings parsed = parse_settings(settings);
  nb::tuple results;
  const bool makes_outputs = outputs.is_none() || is_method(outputs);
  if (!makes_outputs) {
    results = as_tuple(outputs);
    if (results.size() != op.outputs_for(parsed).size()) return nb::not_implemented();
  }
  if (!add_all(inputs, false) || !add_all(results, true)) return nb::not_implemented();

  const Device& chosen = choose_device(device, operands.home());
  check_usable(chosen);
  const std::optional<Device> where = chosen;
  const api::Call call{op, operands.inputs, parsed, where};
  if (makes_outputs) {
    const ops::Lowered lowered = api::lower(call);
    results = new_outputs(lowered, chosen, operands.home() != nullptr, outputs);
    add_all(results, true);
    const WithoutGil unlocked;
    // Only a new array is sure to have the strides that were asked for.
    const bool lie_as_lowered = outputs.is_none() && operands.home() == nullptr;
    lie_as_lowered ? api::run_lowered(call, lowered, operands.outputs)
                   : api::run(call, operands.outputs);
  } else {
    const WithoutGil unlocked;
    api::run(call, operands.outputs);
  }
  return unpacked(results);
}

nb::list input_names(std::string_view name) { return names_of(find_operator(name).inputs); }

nb::list output_names(std::string_view name, const nb::dict& settings) {
  return names_of(find_operator(name).outputs_for(parse_settings(settings)));
}

bool takes_integers(std::string_view name, const nb::dict& settings) {
  const ops::Operator& op = find_operator(name);
  return ops::accepts(op, ops::rule_of(op, parse_settings(settings)), DType::int64);
}

}  // namespace upsweep::python
