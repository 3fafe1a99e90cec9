#include "nodes.hpp"

#include <algorithm>

#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

std::optional<Reduction> parse_reduction(std::string_view name) {
  constexpr std::string_view names[] = {"none", "add", "mul", "max", "min"};
  const auto* found = std::ranges::find(names, name);
  if (found == std::end(names)) return std::nullopt;
  return static_cast<Reduction>(found - names);
}

ops::Settings settings_of(const ops::Operator& op, const Ort::ConstKernelInfo& node) {
  // The runtime reports an attribute that is absent by throwing, which is slow, so only the
  // operator's own are asked for.
  const auto attribute = [&]<class T>(const char* name, T absent) -> T {
    if (std::ranges::count(op.settings, name) == 0) return absent;
    return kernel_attribute<T>(node, name).value_or(absent);
  };
  const auto flag = [&](const char* name, std::int64_t absent) {
    return attribute(name, absent) != 0;
  };
  return {
      .axis = attribute("axis", std::int64_t{0}),
      .axes = attribute("axes", std::vector<std::int64_t>{}),
      .keepdims = flag("keepdims", 1),
      .noop_with_empty_axes = flag("noop_with_empty_axes", 0),
      .exclusive = flag("exclusive", 0),
      .reverse = flag("reverse", 0),
      .reduction =
          parse_reduction(attribute("reduction", std::string("none"))).value_or(Reduction::none),
      .select_last_index = flag("select_last_index", 0)};
}

/// The runtime lets a reduction name an axis twice, and ignores the axes of a scalar.
void tidy_axes(std::vector<std::int64_t>& axes, const Shape& shape) {
  const auto rank = static_cast<std::int64_t>(shape.rank());
  if (rank == 0) axes.clear();
  for (std::int64_t& axis : axes) {
    if (axis < 0 && axis >= -rank) axis += rank;
  }
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
}

std::int64_t cumulative_axis(const ops::Operator& op, const std::vector<std::int64_t>& axis,
                             const Shape& shape) {
  if (shape.element_count() == 0) return 0;  // The runtime does not look at it.
  if (axis.size() == 1) return axis[0];
  throw Error(ErrorCode::invalid_argument, std::string(op.name) + ": axis has " +
                                               std::to_string(axis.size()) +
                                               " elements, but must have one");
}

}  // namespace

const std::vector<const ops::Operator*>& onnx_operators() {
  static const std::vector<const ops::Operator*> list = [] {
    using enum ops::OperatorId;
    std::vector<const ops::Operator*> operators;
    for (const ops::OperatorId id :
         {cumsum, cumprod, scan, scatter_elements, scatter_nd, reduce_sum, reduce_prod, reduce_min,
          reduce_max, reduce_mean, reduce_l1, reduce_l2, reduce_sum_square, reduce_log_sum,
          reduce_log_sum_exp, argmax, argmin}) {
      operators.push_back(&ops::get_operator(id));
    }
    return operators;
  }();
  return list;
}

const ops::Operator* find_operator(std::string_view name) {
  const auto found = std::ranges::find(onnx_operators(), name, &ops::Operator::name);
  return found != onnx_operators().end() ? *found : nullptr;
}

std::optional<Reduction> reduction_of(const Ort::ConstNode& node) {
  return parse_reduction(string_attribute(node, "reduction", "none"));
}

OperatorKernel::OperatorKernel(const Ort::ConstKernelInfo& node)
    : op_(find_operator(node.GetOperatorType())), settings_(settings_of(*op_, node)) {}

void OperatorKernel::run(Invocation& invocation) const {
  const TensorView x = invocation.input(0);
  const std::optional<std::size_t> output[] = {0};
  ops::Settings settings = settings_;
  const ops::Operator* op = op_;
  switch (op->form) {
    case ops::Form::cumulative:
      settings.axis = cumulative_axis(*op, invocation.integers(1), x.shape());
      break;
    case ops::Form::reduce:
      if (invocation.has_input(1)) settings.axes = invocation.integers(1);
      tidy_axes(settings.axes, x.shape());
      // ONNX leaves the mean of nothing undefined. The runtime's is 0, like the sum.
      if (x.shape().element_count() == 0 && op == &get_operator(ops::OperatorId::reduce_mean)) {
        op = &get_operator(ops::OperatorId::reduce_sum);
      }
      break;
    case ops::Form::position: break;
    default: {
      const TensorView inputs[] = {x, invocation.input(1), invocation.input(2)};
      return invocation.run(*op, inputs, std::move(settings), output);
    }
  }
  invocation.run(*op, {&x, 1}, std::move(settings), output);
}

}  // namespace upsweep::ort
