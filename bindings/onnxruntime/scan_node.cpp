// An ONNX Scan whose body is a recurrence, as one call of Scan or LinearScan.

#include <algorithm>

#include "layout.hpp"
#include "nodes.hpp"
#include "scan_body.hpp"
#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

/// A scan input's or output's axis and direction, as the node gives them.
struct Traversal {
  std::int64_t axis = 0;
  bool reverse = false;

  Steps in_rank(std::size_t rank) const {
    const auto limit = static_cast<std::int64_t>(rank);
    if (axis < -limit || axis >= limit) {
      throw Error(ErrorCode::invalid_argument, "Scan: axis " + std::to_string(axis) +
                                                   " is out of range for rank " +
                                                   std::to_string(rank));
    }
    return {static_cast<std::size_t>(axis < 0 ? axis + limit : axis), reverse};
  }
};

Traversal traversal_of(const Ort::ConstNode& node, const std::string& side, std::size_t index) {
  const auto item = [&](const char* what) {
    const auto values = integers_attribute(node, ("scan_" + side + "_" + what).c_str());
    return index < values.size() ? values[index] : 0;
  };
  return {item("axes"), item("directions") != 0};
}

bool is_outer_variable(const Ort::ConstValueInfo& value) {
  return value != nullptr && value.IsFromOuterScope() && !value.IsConstantInitializer();
}

/// Where `a` or `b` comes from: a scan input, a value from outside the body, or a constant.
struct Source {
  std::size_t port = 0;
  std::optional<Traversal> traversal{};
  std::optional<Tensor> constant{};

  TensorView view(const Invocation& invocation) const {
    return constant ? constant->view() : invocation.input(port);
  }
  std::optional<Steps> steps(const TensorView& values) const {
    return traversal ? std::optional(traversal->in_rank(values.shape().rank())) : std::nullopt;
  }
};

struct ScanKernel {
  const ops::Operator* op;
  std::size_t initial_state;
  std::vector<Source> scan_inputs{};
  std::vector<Source> operands{};  ///< `a` if there is one, then `b`.
  std::optional<Traversal> output_traversal{};
  std::array<std::optional<std::size_t>, 2> outputs{};

  std::int64_t step_count(const Invocation& invocation) const {
    std::int64_t count = -1;
    for (const Source& input : scan_inputs) {
      const TensorView values = input.view(invocation);
      const std::int64_t own = values.shape()[input.steps(values).value_or(Steps{}).axis];
      if (count >= 0 && own != count) {
        throw Error(ErrorCode::invalid_argument, "Scan: one scan input has " +
                                                     std::to_string(count) + " steps, another " +
                                                     std::to_string(own));
      }
      count = own;
    }
    return count;
  }

  /// The output's axis, so that it is written in place, and the direction of `b`, so that it
  /// usually needs no copy.
  Steps choose_steps(const Invocation& invocation, std::size_t rank) const {
    const Source& b = operands.back();
    const Steps own = b.steps(b.view(invocation)).value_or(Steps{});
    const std::size_t axis = output_traversal ? output_traversal->in_rank(rank).axis : own.axis;
    return {std::min(axis, rank - 1), own.reverse};
  }

  void operator()(Invocation& invocation) const {
    const TensorView state = invocation.input(initial_state);
    const Steps steps = choose_steps(invocation, state.shape().rank() + 1);
    const auto axis = static_cast<std::int64_t>(steps.axis);
    std::vector<std::int64_t> extents(state.shape().begin(), state.shape().end());
    extents.insert(extents.begin() + axis, step_count(invocation));
    const Shape shape(extents);

    std::vector<TensorView> inputs{state};
    for (const Source& operand : operands) {
      inputs.push_back(operand.view(invocation));
      TensorView& values = inputs.back();
      if (values.shape() == shape && operand.steps(values) == steps) continue;
      const MutableTensorView copy = invocation.temporary(values.dtype(), shape);
      copy_steps(values, operand.steps(values), copy, steps);
      values = copy;
    }
    const bool flip = output_traversal && output_traversal->reverse != steps.reverse;
    invocation.run(*op, inputs, {.axis = axis, .reverse = steps.reverse, .flip_output = flip},
                   outputs);
  }
};

}  // namespace

Kernel make_scan_kernel(const Ort::ConstNode& node, const Ports& ports) {
  const std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
  const std::vector<Ort::ConstValueInfo> outputs = node.GetOutputs();
  const auto scan_inputs = static_cast<std::size_t>(integer_attribute(node, "num_scan_inputs", 0));
  // Opset 8 has a batch axis, and a length for each of its sequences.
  if (node.GetSinceVersion() < 9 || scan_inputs == 0) return {};
  if (inputs.size() != 1 + scan_inputs || outputs.size() > 2) return {};

  const Ort::ConstGraph body = node.GetSubgraphs().at(0).sub_graph;
  const std::vector<Ort::ConstValueInfo> parameters = body.GetInputs();
  if (parameters.size() != inputs.size()) return {};
  const std::optional<Recurrence> recurrence = find_recurrence(body);
  if (!recurrence) return {};
  // Older runtimes do not hand a claimed node what its body reads from outside.
  if (runtime_minor_version < 27 &&
      (is_outer_variable(recurrence->a) || is_outer_variable(recurrence->b))) {
    return {};
  }
  const bool affine = recurrence->a != nullptr;
  const auto& op = ops::get_operator(affine ? ops::OperatorId::linear_scan : ops::OperatorId::scan);
  const std::optional<DType> type = type_of(inputs[0]);
  if (!type || !ops::accepts(op, *type) ||
      !std::ranges::all_of(inputs, [](const auto& input) { return type_of(input).has_value(); })) {
    return {};
  }

  ScanKernel kernel{&op, ports.input(inputs[0])};
  for (std::size_t i = 0; i < scan_inputs; ++i) {
    kernel.scan_inputs.push_back({ports.input(inputs[1 + i]), traversal_of(node, "input", i)});
  }
  const auto source_of = [&](const Ort::ConstValueInfo& value) -> Source {
    for (std::size_t i = 0; i < scan_inputs; ++i) {
      if (parameters[1 + i].GetName() == value.GetName()) return kernel.scan_inputs[i];
    }
    if (is_outer_variable(value)) return {.port = ports.input(value)};
    Ort::ConstValue constant;
    Ort::ThrowOnError(value.GetInitializer(constant));
    return {.constant = Device::reference().upload(view_of(constant))};
  };
  if (affine) kernel.operands.push_back(source_of(recurrence->a));
  kernel.operands.push_back(source_of(recurrence->b));
  for (std::size_t i = 0; i < outputs.size(); ++i) kernel.outputs[i] = ports.output(outputs[i]);
  if (kernel.outputs[1]) kernel.output_traversal = traversal_of(node, "output", 0);
  return kernel;
}

}  // namespace upsweep::ort
