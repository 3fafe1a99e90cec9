#include "ops/contract.hpp"

#include <fmt/ranges.h>

#include "core/strides.hpp"
#include "core/types.hpp"

namespace upsweep::ops {

Contract::Contract(const Operator& of, std::span<const OperandSpec> inputs, const Settings& given,
                   std::span<const OperandSpec> outputs)
    : op(of), settings(given), rule(rule_of(of, given)) {
  check_counts(inputs.size(), outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) specs[op.inputs[i].role] = inputs[i];
  for (std::size_t i = 0; i < outputs.size(); ++i)
    specs[op.outputs_for(settings)[i].role] = outputs[i];
  for (const OperandSpec& spec : specs.items) is_plain = is_plain && spec.strides.empty();
  check_types();
  if (settings.order > Order::serial) {
    refuse("order {} is neither parallel nor serial", static_cast<int>(settings.order));
  }
  if (settings.positions && op.form == Form::segment && !traits_of(rule).is_extremum())
    refuse("only min and max have positions, but reduction is {}", name_of(settings.reduction));
  if (has_offsets() && (shape(Role::indices).rank() != 1 || segments() < 0)) {
    refuse(
        "offsets has shape {}, but must have one axis, with one element more than there are "
        "segments",
        to_string(shape(Role::indices)));
  }
  output_type = choose_output_type();
  switch (op.form) {
    case Form::cumulative:
    case Form::stateful: scan(); break;
    case Form::scatter_elements: scatter_elements(); break;
    case Form::scatter_nd: scatter_nd(); break;
    case Form::reduce:
    case Form::position:
    case Form::segment: reduce(); break;
  }
  if (!outputs.empty()) check_outputs();
}

std::string_view Contract::name(Role role) const {
  return std::ranges::find(op.inputs, role, &Port::role)->name;
}

void Contract::check_counts(std::size_t inputs, std::size_t outputs) const {
  const std::size_t required = op.required_inputs();
  if (inputs < required || inputs > op.inputs.size()) {
    std::vector<std::string_view> names;
    for (const Port& port : op.inputs.first(required)) names.push_back(port.name);
    refuse("takes {} input{} ({}){}, but got {}", required, required == 1 ? "" : "s",
           fmt::join(names, ", "), required < op.inputs.size() ? " and optional offsets" : "",
           inputs);
  }
  const std::size_t wanted = op.outputs_for(settings).size();
  if (outputs != 0 && outputs != wanted) refuse("has {} output(s), but got {}", wanted, outputs);
}

void Contract::check_types() {
  if (!accepts(op, rule, type())) {
    refuse("{} is {}, but must be of a float{} type", name(Role::input), name_of(type()),
           accepts(op, rule, DType::int64) ? " or integer" : "");
  }
  for (const Port& port : op.inputs) {
    if (!has(port.role)) continue;
    const DType given = specs[port.role].type;
    if (port.role == Role::indices) {
      if (is_float(given) || given == DType::boolean)
        refuse("{} is {}, but must be of an integer type", port.name, name_of(given));
      is_plain = is_plain && (given == DType::int32 || given == DType::int64);
    } else if (given != type()) {
      refuse("{} is {}, but must have the type of {}, {}", port.name, name_of(given),
             name(Role::input), name_of(type()));
    }
  }
}

DType Contract::choose_output_type() const {
  if (is_scatter()) return type();
  const auto can_be = [&](DType output) { return can_give(op, rule, type(), output); };
  if (!settings.output_dtype) {
    const DType offered = specs[Role::output].type;
    return has(Role::output) && can_be(offered) ? offered : default_output_type(op, rule, type());
  }
  const DType wanted = *settings.output_dtype;
  if (!can_be(wanted)) {
    std::vector<std::string_view> allowed;
    for (const DType output : all_dtypes) {
      if (can_be(output)) allowed.push_back(name_of(output));
    }
    refuse("output_dtype is {}, but {} input gives only {}", name_of(wanted), name_of(type()),
           fmt::join(allowed, " or "));
  }
  return wanted;
}

void Contract::check_outputs() const {
  for (const Port& port : op.outputs_for(settings)) {
    const OperandSpec& output = specs[port.role];
    const DType wanted_type = port.role == Role::positions ? DType::int64 : output_type;
    const Shape& wanted = port.role == Role::final_state ? other_shape : output_shape;
    if (output.type != wanted_type || *output.shape != wanted) {
      refuse("{} is {} {}, but the result is {} {}", port.name, name_of(output.type),
             to_string(*output.shape), name_of(wanted_type), to_string(wanted));
    }
    if (may_overlap_itself(wanted, output.strides))
      refuse("{} is broadcast or overlaps itself, so its elements share memory", port.name);
  }
}

std::size_t Contract::checked_axis(std::int64_t given) const {
  const auto rank = static_cast<std::int64_t>(shape(Role::input).rank());
  if (rank == 0) refuse("{} is a scalar, so it has no axis {}", name(Role::input), given);
  if (given < -rank || given >= rank) {
    refuse("axis {} is out of range: {} has rank {}, which allows {} to {}", given,
           name(Role::input), rank, -rank, rank - 1);
  }
  return static_cast<std::size_t>(given < 0 ? given + rank : given);
}

void Contract::expect_broadcast(Role role, const Shape& expected, std::string_view reason) {
  if (shape(role) == expected) return;
  if (!broadcasts(shape(role), expected)) {
    refuse("{} has shape {}, but must have {}: {}, or one that broadcasts to it", name(role),
           to_string(shape(role)), to_string(expected), reason);
  }
  is_plain = false;
}

void Contract::scan() {
  const Shape& x = output_shape = shape(Role::input);
  axis = checked_axis(settings.axis);
  folded.set(axis);
  if (op.form != Form::stateful) return;

  ShapeBuilder step;
  for (std::size_t d = 0; d < x.rank(); ++d) {
    if (d != axis) step.push(x[d]);
  }
  other_shape = has_offsets() ? with_extent(x, axis, segments()) : step.shape();
  expect_broadcast(Role::initial_state, other_shape,
                   has_offsets() ? "one step for each segment" : "that of one step");
  if (rule == Rule::affine) expect_broadcast(Role::coefficient, x, "that of b");
}

void Contract::reduce() {
  const Shape& x = shape(Role::input);
  if (op.form != Form::reduce) {
    axis = checked_axis(settings.axis);
    folded.set(axis);
    if (op.form == Form::position && x[axis] == 0)
      refuse("axis {} of x {} is empty, so it has no position to give", axis, to_string(x));
  } else if (settings.axes.empty() && !settings.noop_with_empty_axes) {
    folded.set();
  } else {
    for (const std::int64_t given : settings.axes) {
      const std::size_t named = checked_axis(given);
      if (folded[named])
        refuse("axes [{}] names axis {} twice", fmt::join(settings.axes, ", "), named);
      folded.set(named);
    }
  }
  ShapeBuilder y;
  for (std::size_t d = 0; d < x.rank(); ++d) {
    if (!folded[d] || settings.keepdims) y.push(folded[d] ? 1 : x[d]);
  }
  output_shape = has_offsets() ? with_extent(x, axis, segments()) : y.shape();
}

void Contract::scatter_elements() {
  const Shape& data = output_shape = shape(Role::input);
  const Shape& indices = other_shape = shape(Role::indices);
  axis = checked_axis(settings.axis);
  if (indices.rank() != data.rank()) {
    refuse("indices has rank {}, but must have the rank of data, {}", indices.rank(), data.rank());
  }
  expect_broadcast(Role::updates, indices, "that of indices");
  for (std::size_t d = 0; d < data.rank(); ++d) {
    if (d != axis && indices[d] > data[d]) {
      refuse("indices {} is larger than data {} on axis {}; only axis {} may be longer",
             to_string(indices), to_string(data), d, axis);
    }
    if (d != axis && indices[d] < data[d] && settings.aggregation != Aggregation::none)
      refuse("an aggregation's indices {} must cover data {}", to_string(indices), to_string(data));
  }
  if (has_result_for_each_update(settings.aggregation)) output_shape = indices;
}

void Contract::scatter_nd() {
  const Shape& data = output_shape = shape(Role::input);
  const Shape& indices = shape(Role::indices);
  if (data.rank() == 0) refuse("data is a scalar, but must have rank 1 or more");
  if (indices.rank() == 0) refuse("indices is a scalar, but must have rank 1 or more");
  const std::size_t batch_rank = indices.rank() - 1;
  const auto tuple_size = static_cast<std::size_t>(indices[batch_rank]);
  if (tuple_size > data.rank()) {
    refuse("indices {} holds tuples of {}, but data {} allows at most {}", to_string(indices),
           tuple_size, to_string(data), data.rank());
  }
  ShapeBuilder updates;
  for (std::size_t d = 0; d < batch_rank; ++d) updates.push(indices[d]);
  for (std::size_t d = tuple_size; d < data.rank(); ++d) updates.push(data[d]);
  other_shape = updates.shape();
  expect_broadcast(Role::updates, other_shape, "one slice of data for each index tuple");
}

}  // namespace upsweep::ops
