#include "scan_node.hpp"

#include <algorithm>

#include "core/types.hpp"
#include "scan_body.hpp"
#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

/// The runtime's loop costs about a microsecond a step beside its arithmetic, and needs no
/// temporaries. From this size of a step on, filling one costs the plugin more than that.
constexpr std::int64_t wide_step_bytes = 4096;
/// A model that fits in memory with the loop must not run out of it for a temporary's sake.
constexpr std::int64_t most_temporary_bytes = std::int64_t{1} << 28;

}  // namespace

ScanKernel::Traversal::Traversal(const Ort::ConstNode& node, const std::string& side,
                                 std::size_t index) {
  const auto item = [&](const char* what) {
    const auto values = integers_attribute(node, ("scan_" + side + "_" + what).c_str());
    return index < values.size() ? values[index] : 0;
  };
  axis = item("axes");
  reverse = item("directions") != 0;
}

Steps ScanKernel::Traversal::in_rank(std::size_t rank) const {
  const auto limit = static_cast<std::int64_t>(rank);
  if (axis < -limit || axis >= limit) {
    throw Error(
        ErrorCode::invalid_argument,
        "Scan: axis " + std::to_string(axis) + " is out of range for rank " + std::to_string(rank));
  }
  return {static_cast<std::size_t>(axis < 0 ? axis + limit : axis), reverse};
}

TensorView ScanKernel::Source::view(const Invocation& invocation) const {
  return constant ? constant->view() : invocation.input(port);
}

std::optional<Steps> ScanKernel::Source::steps(const TensorView& values) const {
  return traversal ? std::optional(traversal->in_rank(values.shape().rank())) : std::nullopt;
}

bool ScanKernel::Source::fits(const TensorView& values, const Layout& layout) const {
  return values.shape() == layout.steps && steps(values) == layout.order;
}

ScanKernel::ScanKernel(const Ort::ConstNode& node, const Ports& ports) {
  const std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
  const std::vector<Ort::ConstValueInfo> outputs = node.GetOutputs();
  const Ort::ConstGraph body = body_of(node);
  const std::vector<Ort::ConstValueInfo> parameters = body.GetInputs();
  const std::optional<Recurrence> recurrence = find_recurrence(body);
  if (!recurrence) throw Error(ErrorCode::internal, "a claimed Scan has changed");

  op_ = &recurrence->op();
  initial_state_ = ports.input(inputs[0]);
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    scan_inputs_.push_back({ports.input(inputs[i]), Traversal(node, "input", i - 1)});
  }
  const auto source_of = [&](const Ort::ConstValueInfo& value) -> Source {
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      if (parameters[i].GetName() == value.GetName()) return scan_inputs_[i - 1];
    }
    if (is_outer_variable(value)) return {.port = ports.input(value)};
    Ort::ConstValue constant;
    Ort::ThrowOnError(value.GetInitializer(constant));
    return {.constant = Device::reference().upload(view_of(constant))};
  };
  if (recurrence->a != nullptr) operands_.push_back(source_of(recurrence->a));
  operands_.push_back(source_of(recurrence->b));

  for (std::size_t i = 0; i < outputs.size(); ++i) outputs_[i] = ports.output(outputs[i]);
  if (outputs_[1]) {
    output_traversal_.emplace(node, "output", 0);
    declared_rank_ = rank_of(body.GetOutputs().at(1));
  }
}

std::int64_t ScanKernel::step_count(const Invocation& invocation) const {
  std::int64_t count = -1;
  for (const Source& input : scan_inputs_) {
    const TensorView values = input.view(invocation);
    const std::int64_t own = values.shape()[input.steps(values).value_or(Steps{}).axis];
    if (count >= 0 && own != count) {
      throw Error(ErrorCode::invalid_argument, "Scan: one scan input has " + std::to_string(count) +
                                                   " steps, another " + std::to_string(own));
    }
    count = own;
  }
  return count;
}

ScanKernel::Layout ScanKernel::lay_out(const Invocation& invocation) const {
  const std::int64_t count = step_count(invocation);
  Shape state = invocation.input(initial_state_).shape();
  Steps order;
  for (const Source& operand : operands_) {
    const TensorView values = operand.view(invocation);
    state = broadcast_state(state, values.shape(), operand.steps(values));
    order = operand.steps(values).value_or(Steps{});
  }
  // The output's axis, so that it is written in place, and the direction of `b`, so that `b`
  // usually needs no copy.
  if (output_traversal_) order.axis = output_traversal_->in_rank(state.rank() + 1).axis;
  order.axis = std::min(order.axis, state.rank());

  std::vector<std::int64_t> extents(state.begin(), state.end());
  extents.insert(extents.begin() + static_cast<std::ptrdiff_t>(order.axis), count);
  return {state, Shape(extents), order};
}

bool ScanKernel::prefers_runtime(const Invocation& invocation, const Layout& layout) const {
  if (layout.steps.element_count() == 0) return false;
  // The runtime shapes the scan output by what the body declares, even where that is untrue.
  if (declared_rank_ && *declared_rank_ != layout.state.rank()) return true;

  const auto fits = [&](const Source& from) { return from.fits(from.view(invocation), layout); };
  if (outputs_[1] && std::ranges::all_of(operands_, fits)) return false;
  const std::int64_t bytes = bytes_of(invocation.input(initial_state_).dtype());
  return layout.state.element_count() * bytes >= wide_step_bytes ||
         layout.steps.element_count() > most_temporary_bytes / bytes;
}

void ScanKernel::run(Invocation& invocation, const Layout& layout) const {
  std::vector<TensorView> inputs;
  inputs.reserve(1 + operands_.size());
  TensorView& state = inputs.emplace_back(invocation.input(initial_state_));
  if (state.shape() != layout.state) {
    const MutableTensorView copy = invocation.temporary(state.dtype(), layout.state);
    broadcast(state, copy);
    state = copy;
  }
  for (const Source& operand : operands_) {
    TensorView& values = inputs.emplace_back(operand.view(invocation));
    if (operand.fits(values, layout)) continue;
    const MutableTensorView copy = invocation.temporary(values.dtype(), layout.steps);
    copy_steps(values, operand.steps(values), copy, layout.order);
    values = copy;
  }
  const auto [axis, reverse] = layout.order;
  const bool flip = output_traversal_ && output_traversal_->reverse != reverse;
  invocation.run(*op_, inputs,
                 {.axis = static_cast<std::int64_t>(axis), .reverse = reverse, .flip_output = flip},
                 outputs_);
}

}  // namespace upsweep::ort
