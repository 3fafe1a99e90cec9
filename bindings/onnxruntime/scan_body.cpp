#include "scan_body.hpp"

#include <algorithm>
#include <map>

#include "plugin.hpp"

namespace upsweep::ort {
namespace {

using Value = Ort::ConstValueInfo;

class Body {
 public:
  explicit Body(const Ort::ConstGraph& graph) : state_(graph.GetInputs().at(0).GetName()) {
    for (const Ort::ConstNode& node : graph.GetNodes()) {
      producers_.emplace(node.GetOutputs().at(0).GetName(), node);
    }
  }

  /// The value that `value` is a copy of.
  Value origin(const Value& value) const {
    const Ort::ConstNode node = producer(value);
    return is_operator(node, "Identity") ? origin(node.GetInputs().at(0)) : value;
  }

  bool is_state(const Value& value) const { return origin(value).GetName() == state_; }

  /// If `value` is `op` of two values, of which one passes `test` and the other is given to the
  /// body: those two, in that order.
  template <class Test>
  std::optional<std::pair<Value, Value>> split(const Value& value, std::string_view op,
                                               Test test) const {
    const Ort::ConstNode node = producer(origin(value));
    if (!is_operator(node, op)) return std::nullopt;
    const std::vector<Value> inputs = node.GetInputs();
    for (const std::size_t first : {0, 1}) {
      const Value other = origin(inputs.at(1 - first));
      if (test(inputs.at(first)) && producer(other) == nullptr && !is_state(other)) {
        return std::pair(inputs[first], other);
      }
    }
    return std::nullopt;
  }

 private:
  Ort::ConstNode producer(const Value& value) const {
    const auto found = producers_.find(value.GetName());
    return found != producers_.end() ? found->second : Ort::ConstNode{};
  }

  std::string state_;
  std::map<std::string, Ort::ConstNode> producers_;
};

}  // namespace

Ort::ConstGraph body_of(const Ort::ConstNode& scan) { return scan.GetSubgraphs().at(0).sub_graph; }

bool is_outer_variable(const Value& value) {
  return value != nullptr && value.IsFromOuterScope() && !value.IsConstantInitializer();
}

std::optional<Recurrence> find_recurrence(const Ort::ConstGraph& graph) {
  const auto is_plain = [](const Ort::ConstNode& node) {
    return (is_operator(node, "Add") || is_operator(node, "Mul") ||
            is_operator(node, "Identity")) &&
           node.GetSinceVersion() <= newest_opset;
  };
  if (!std::ranges::all_of(graph.GetNodes(), is_plain)) return std::nullopt;

  const Body body(graph);
  const std::vector<Value> outputs = graph.GetOutputs();
  const Value next = body.origin(outputs.at(0));
  for (const Value& output : outputs) {
    if (body.origin(output).GetName() != next.GetName()) return std::nullopt;
  }

  const auto is_state = [&](const Value& value) { return body.is_state(value); };
  const auto as_product = [&](const Value& value) { return body.split(value, "Mul", is_state); };
  if (const auto sum = body.split(next, "Add", is_state)) return Recurrence{.b = sum->second};
  if (const auto sum = body.split(next, "Add", as_product)) {
    if (const auto product = as_product(sum->first))
      return Recurrence{product->second, sum->second};
  }
  return std::nullopt;
}

}  // namespace upsweep::ort
