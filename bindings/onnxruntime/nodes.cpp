// The nodes that are one of Upsweep's operators as they stand.

#include "nodes.hpp"

#include <algorithm>

#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

std::optional<Reduction> reduction_of(const Ort::ConstNode& node) {
  constexpr std::string_view names[] = {"none", "add", "mul", "max", "min"};
  const auto* found = std::ranges::find(names, string_attribute(node, "reduction", "none"));
  if (found == std::end(names)) return std::nullopt;
  return static_cast<Reduction>(found - names);
}

/// A later opset may add an attribute that changes what the operator means.
bool knows_attributes(const ops::Operator& op, const Ort::ConstNode& node) {
  return std::ranges::all_of(node.GetAttributes(), [&](const Ort::ConstOpAttr& attribute) {
    return std::ranges::count(op.settings, attribute.GetName()) > 0;
  });
}

/// The runtime lets a model name an axis twice, so the plugin must.
void drop_repeats(std::vector<std::int64_t>& axes, const Shape& shape) {
  const auto rank = static_cast<std::int64_t>(shape.rank());
  for (std::int64_t& axis : axes) {
    if (axis < 0 && axis >= -rank) axis += rank;
  }
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
}

struct OperatorKernel {
  const ops::Operator* op;
  ops::Settings settings;
  std::vector<std::size_t> inputs{};
  std::optional<std::size_t> axes_input{};
  std::optional<std::size_t> output{};

  void operator()(Invocation& invocation) const {
    std::vector<TensorView> views;
    views.reserve(inputs.size());
    for (const std::size_t port : inputs) views.push_back(invocation.input(port));

    ops::Settings now = settings;
    if (axes_input) now.axes = invocation.integers(*axes_input);
    if (op->form == ops::Form::cumulative) {
      if (now.axes.size() != 1) {
        throw Error(ErrorCode::invalid_argument, std::string(op->name) + ": axis has " +
                                                     std::to_string(now.axes.size()) +
                                                     " elements, but must have one");
      }
      now.axis = now.axes[0];
    }
    drop_repeats(now.axes, views[0].shape());
    invocation.run(*op, views, std::move(now), {&output, 1});
  }
};

Kernel make_operator_kernel(const ops::Operator& op, const Ort::ConstNode& node,
                            const Ports& ports) {
  const std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
  const std::optional<DType> type = type_of(inputs.at(0));
  const std::optional<Reduction> reduction = reduction_of(node);
  if (!type || !ops::accepts(op, *type) || !reduction || !knows_attributes(op, node)) return {};

  OperatorKernel kernel{
      .op = &op,
      .settings = {.axis = integer_attribute(node, "axis", 0),
                   .axes = integers_attribute(node, "axes"),
                   .keepdims = integer_attribute(node, "keepdims", 1) != 0,
                   .noop_with_empty_axes = integer_attribute(node, "noop_with_empty_axes", 0) != 0,
                   .exclusive = integer_attribute(node, "exclusive", 0) != 0,
                   .reverse = integer_attribute(node, "reverse", 0) != 0,
                   .reduction = *reduction},
      .output = ports.output(node.GetOutputs().at(0))};
  const std::size_t count = op.inputs.size();
  for (std::size_t i = 0; i < count; ++i) kernel.inputs.push_back(ports.input(inputs.at(i)));
  if (inputs.size() > count && inputs[count] != nullptr) {
    kernel.axes_input = ports.input(inputs[count]);
  }
  return kernel;
}

/// Whether the node's result goes to a node of that operator that passes `test`.
template <class Test>
bool feeds(const Ort::ConstNode& node, std::string_view name, Test test) {
  return std::ranges::any_of(node.GetOutputs().at(0).GetConsumers(), [&](const auto& consumer) {
    return is_operator(consumer.node, name) && test(consumer.node);
  });
}

/// mean(x²) + ε, under a root.
bool is_variance(const Ort::ConstNode& node) {
  return is_operator(node, "ReduceMean") &&
         is_operator(node.GetInputs().at(0).GetProducerNode().node, "Pow") &&
         feeds(node, "Add", [](const auto& sum) {
           return feeds(sum, "Sqrt", [](const auto&) { return true; });
         });
}

}  // namespace

Kernel make_kernel(const Ort::ConstNode& node, const Ports& ports) {
  if (is_operator(node, "Scan")) return make_scan_kernel(node, ports);
  for (const ops::Operator& op : ops::operators()) {
    if (op.form != ops::Form::stateful && is_operator(node, op.name)) {
      return make_operator_kernel(op, node, ports);
    }
  }
  return {};
}

bool is_fused_by_runtime(const Ort::ConstNode& node) {
  if (!is_operator(node, "ReduceMean")) return false;
  const auto squares = [](const auto& value) {
    return feeds(value, "Pow",
                 [](const auto& power) { return feeds(power, "ReduceMean", is_variance); });
  };
  return is_variance(node) || feeds(node, "Sub", [&](const auto& centred) {
           return squares(centred) || feeds(centred, "Cast", squares);
         });
}

}  // namespace upsweep::ort
