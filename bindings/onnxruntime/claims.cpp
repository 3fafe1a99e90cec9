#include "claims.hpp"

#include <algorithm>

#include "nodes.hpp"
#include "plugin.hpp"
#include "scan_body.hpp"

namespace upsweep::ort {
namespace {

using Node = Ort::ConstNode;
using Value = Ort::ConstValueInfo;

Node producer(const Value& value) {
  return value != nullptr ? value.GetProducerNode().node : Node{};
}

/// Whether the node's result goes to a node of that operator that passes `test`.
template <class Test>
bool feeds(const Node& node, std::string_view name, Test test) {
  return std::ranges::any_of(node.GetOutputs().at(0).GetConsumers(), [&](const auto& consumer) {
    return is_operator(consumer.node, name) && test(consumer.node);
  });
}

/// mean(x²) + ε, under a root.
bool is_variance(const Node& node) {
  return is_operator(node, "ReduceMean") && is_operator(producer(node.GetInputs().at(0)), "Pow") &&
         feeds(node, "Add", [](const auto& sum) {
           return feeds(sum, "Sqrt", [](const auto&) { return true; });
         });
}

bool is_in_normalisation(const Node& node) {
  if (!is_operator(node, "ReduceMean")) return false;
  const auto squares = [](const auto& value) {
    return feeds(value, "Pow",
                 [](const auto& power) { return feeds(power, "ReduceMean", is_variance); });
  };
  return is_variance(node) || feeds(node, "Sub", [&](const auto& centred) {
           return squares(centred) || feeds(centred, "Cast", squares);
         });
}

/// In any domain: the runtime has its own versions of both operators.
bool is_quantized(const Node& node) {
  const Node source = producer(node.GetInputs().at(0));
  return source != nullptr && source.GetOperatorType() == "DequantizeLinear" &&
         std::ranges::any_of(node.GetOutputs().at(0).GetConsumers(), [](const auto& consumer) {
           return consumer.node.GetOperatorType() == "QuantizeLinear";
         });
}

/// Whether a float16 value passes between this node and another.
bool shares_float16(const Node& node) {
  const auto comes_from_node = [](const Value& value) {
    return type_of(value) == DType::float16 && producer(value) != nullptr;
  };
  return std::ranges::any_of(node.GetInputs(), comes_from_node) ||
         !node.GetOutputs().at(0).GetConsumers().empty();
}

/// The runtime has no float16 arithmetic in its scatters. It runs them only as inner nodes of a
/// chain that it has widened to float32.
bool only_plugin_can_run(const Node& node, DType type) {
  if (type != DType::float16 || reduction_of(node) == Reduction::none) return false;
  return node.GetOutputs().at(0).IsGraphOutput() ||
         std::ranges::all_of(node.GetInputs(), [](const Value& v) { return !producer(v); });
}

bool reads_outer_variable(const Node& scan) {
  const std::optional<Recurrence> recurrence = find_recurrence(body_of(scan));
  return recurrence && (is_outer_variable(recurrence->a) || is_outer_variable(recurrence->b));
}

const char* reason_scan_is_unsupported(const Node& node, DType type, const Options& options) {
  if (node.GetSinceVersion() < 9) return "opset 8's Scan has a batch axis and sequence lengths";
  const std::vector<Value> inputs = node.GetInputs();
  const auto scan_inputs = static_cast<std::size_t>(integer_attribute(node, "num_scan_inputs", 0));
  if (scan_inputs == 0 || inputs.size() != 1 + scan_inputs || node.GetOutputs().size() > 2 ||
      body_of(node).GetInputs().size() != inputs.size()) {
    return "Upsweep's Scan has one state and at most one scan output";
  }
  if (!std::ranges::all_of(inputs, [](const Value& input) { return type_of(input).has_value(); })) {
    return "Upsweep lacks the type or rank of a scan input";
  }
  const std::optional<Recurrence> recurrence = find_recurrence(body_of(node));
  if (!recurrence || !ops::accepts(recurrence->op(), recurrence->op().rule, type)) {
    return "its body is not h + b or, for floats, h * a + b";
  }
  if (!needs_fusing(node, options)) return nullptr;
  // Older runtimes give the fused nodes of different graphs one name, and then fail.
  if (runtime_minor_version < 25 && node.GetGraph().GetParentNode() != nullptr) {
    return "inside another node's graph, this Scan needs ONNX Runtime 1.25";
  }
  // Older runtimes do not hand a fused node what its body reads from outside.
  if (runtime_minor_version < 27 && reads_outer_variable(node)) {
    return "a body that reads a variable from outside needs ONNX Runtime 1.27";
  }
  return nullptr;
}

const char* reason_operator_is_unsupported(const Node& node, const ops::Operator& op) {
  const auto is_setting = [&](const Ort::ConstOpAttr& attribute) {
    return std::ranges::count(op.settings, attribute.GetName()) > 0;
  };
  if (!std::ranges::all_of(node.GetAttributes(), is_setting)) {
    return "Upsweep lacks one of its attributes";
  }
  return reduction_of(node) ? nullptr : "Upsweep lacks its reduction";
}

/// For a node that the plugin could run: why the model is better off if the runtime does.
const char* reason_runtime_is_better(const Node& node, DType type, const Options& options) {
  if (is_operator(node, "Scan")) {
    if (type == DType::float16) return "the runtime rounds a float16 state at every step";
    if (type != DType::bfloat16 && reads_outer_variable(node) && !options.may_fuse) {
      return "its body reads a variable from outside, and the session may have to save its model";
    }
    return nullptr;
  }
  if (type == DType::float16 && shares_float16(node) && !only_plugin_can_run(node, type)) {
    return "the runtime passes float16 values between nodes in float32";
  }
  if (is_quantized(node)) return "the runtime may run it on the quantized values";
  if (is_in_normalisation(node)) return "the runtime fuses it into a normalisation";
  return nullptr;
}

bool has_provider(const Node& node) {
  const std::string name = node.GetEpName();
  return !name.empty() && name != "CPUExecutionProvider";
}

}  // namespace

const char* reason_to_leave(const Node& node, const ops::Operator& op, const Options& options) {
  const bool scan = is_operator(node, "Scan");
  if (!node.GetEpName().empty() ||
      (scan && std::ranges::any_of(body_of(node).GetNodes(), has_provider))) {
    return "another provider has taken it";
  }
  if (std::ranges::count(options.operators, &op) == 0) return "its operator was not chosen";
  if (node.GetSinceVersion() > newest_opset) return "its opset is newer than the plugin";
  const std::optional<DType> type = type_of(node.GetInputs().at(0));
  if (!type || !ops::accepts(op, op.rule, *type)) return "Upsweep lacks its type or rank";

  const char* unsupported = scan ? reason_scan_is_unsupported(node, *type, options)
                                 : reason_operator_is_unsupported(node, op);
  if (unsupported != nullptr) return unsupported;
  return options.may_leave ? reason_runtime_is_better(node, *type, options) : nullptr;
}

bool needs_fusing(const Node& node, const Options& options) {
  // A kernel from the registry sees only the node's own inputs. It also needs a body that the
  // runtime may run and could run, and the runtime has no bfloat16 arithmetic.
  return is_operator(node, "Scan") && (reads_outer_variable(node) || !options.may_leave ||
                                       type_of(node.GetInputs().at(0)) == DType::bfloat16);
}

}  // namespace upsweep::ort
