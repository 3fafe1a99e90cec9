#include "ops/lower.hpp"

#include <limits>

#include "core/types.hpp"
#include "ops/layout.hpp"

namespace upsweep::ops {
namespace {

/// Merges the axes of a valid call into those of a problem.
class Lowering {
 public:
  Lowering(const Contract& call, const Layout& layout)
      : call_(call), layout_(layout), settings_(call.settings), x_(call.shape(Role::input)) {}

  Problem problem() const {
    if (call_.has_offsets()) return segments();
    if (layout_.has_row_indices()) return tuples(1, collapsed(call_.other_shape, 1, x_.rank()));
    switch (call_.op.form) {
      case Form::cumulative:
      case Form::stateful: return scan();
      case Form::scatter_elements: return scatter_elements();
      case Form::scatter_nd: {
        const Shape& indices = call_.shape(Role::indices);
        return tuples(static_cast<std::size_t>(indices[indices.rank() - 1]), indices);
      }
      case Form::reduce:
      case Form::position: return reduce();
      case Form::segment: break;
    }
    fail(ErrorCode::internal, "{} has no form", call_.op.name);
  }

 private:
  /// A running LogSumExp has no defined bits in either order, and only a tree keeps its bound.
  bool is_serial() const {
    return settings_.order == Order::serial && call_.op.id() != OperatorId::logcumsumexp;
  }

  std::int64_t in_order_limit() const {
    if (is_serial()) return std::numeric_limits<std::int64_t>::max();
    return call_.op.id() == OperatorId::scan ? short_scan_limit : short_sequence_limit;
  }

  ScanProblem scan() const {
    const Form form = call_.op.form;
    ScanProblem problem{.rule = call_.rule,
                        .type = call_.type(),
                        .output_type = call_.output_type,
                        .serial = is_serial(),
                        .in_order = x_[call_.axis] <= in_order_limit(),
                        .length = x_[call_.axis],
                        .exclusive = form == Form::cumulative && settings_.exclusive,
                        .reverse = form != Form::segment && settings_.reverse,
                        .has_state = form == Form::stateful,
                        .flip_output = form == Form::stateful && settings_.flip_output,
                        .constant_coefficient = layout_.has_constant_coefficient()};
    std::int64_t* side = &problem.outer;
    for (std::size_t d = 0; d < x_.rank(); ++d) {
      const std::size_t axis = layout_.axis_at(d);
      if (axis == call_.axis) {
        side = &problem.inner;
      } else {
        *side *= x_[axis];
      }
    }
    return problem;
  }

  SegmentProblem segments() const {
    return {.whole = scan(),
            .reduces = call_.op.form == Form::segment,
            .segments = call_.segments(),
            .offset_type = kernel_index_type(call_.specs[Role::indices].type),
            .in_order_limit = in_order_limit(),
            .op = call_.op.id(),
            .aggregation = settings_.aggregation};
  }

  ReduceProblem reduce() const {
    const AxisSet& reduced = call_.folded;
    ReduceProblem problem{
        .rule = call_.rule,
        .type = call_.type(),
        .output_type = call_.output_type,
        .serial = is_serial(),
        .select_last = call_.op.form == Form::position && settings_.select_last_index};
    for (std::size_t d = 0; d < x_.rank(); ++d)
      (reduced[d] ? problem.length : problem.sequences) *= x_[d];
    problem.in_order = problem.length <= in_order_limit();
    if (problem.length <= 1 || problem.sequences == 0) {
      problem.extents = {problem.sequences, problem.length};
      return problem;
    }

    const bool grouping_matters =
        !problem.in_order && is_float(problem.type) && traits_of(problem.rule).rounds();
    ShapeBuilder merged;
    std::size_t previous = 0;
    for (std::size_t d = 0; d < x_.rank(); ++d) {
      const std::size_t axis = layout_.axis_at(d);
      if (x_[axis] == 1) continue;
      if (merged.rank() == 0) problem.first_reduced = reduced[axis];
      if (merged.rank() == 0 || reduced[previous] != reduced[axis]) {
        merged.push(x_[axis]);
      } else if (reduced[axis] && grouping_matters && call_.keeps_any(previous, axis)) {
        merged.push(1);
        merged.push(x_[axis]);
      } else {
        merged.back() *= x_[axis];
      }
      previous = axis;
    }
    problem.extents = merged.shape();
    return problem;
  }

  ScatterProblem scatter(const Shape& index_shape) const {
    Rule rule = call_.rule;
    if (call_.type() == DType::boolean && rule == Rule::sum) rule = Rule::max;
    if (call_.type() == DType::boolean && rule == Rule::product) rule = Rule::min;
    return {.rule = rule,
            .type = call_.type(),
            .index_type = kernel_index_type(call_.specs[Role::indices].type),
            .serial = is_serial(),
            .unique = settings_.unique_indices,
            .index_shape = index_shape,
            .op = call_.op.id(),
            .aggregation = settings_.aggregation};
  }

  ScatterProblem scatter_elements() const {
    const Shape& indices = call_.shape(Role::indices);
    ScatterProblem problem = scatter(indices);
    ShapeBuilder merged_data;
    ShapeBuilder merged_updates;
    bool can_merge = false;
    for (std::size_t d = 0; d < x_.rank(); ++d) {
      const bool whole = d != call_.axis && indices[d] == x_[d];
      if (whole && x_[d] == 1) continue;
      if (whole && can_merge) {
        merged_data.back() *= x_[d];
        merged_updates.back() *= x_[d];
        continue;
      }
      if (d == call_.axis) problem.axis = merged_data.rank();
      merged_data.push(x_[d]);
      merged_updates.push(indices[d]);
      can_merge = d != call_.axis;
    }
    problem.data = merged_data.shape();
    problem.updates = merged_updates.shape();
    problem.in_order = problem.length() <= in_order_limit();
    return problem;
  }

  /// The last axis of `indices` holds a tuple.
  ScatterProblem tuples(std::size_t tuple_size, const Shape& indices) const {
    ScatterProblem problem = scatter(indices);
    const std::int64_t slice = extent_product(x_, tuple_size, x_.rank());
    problem.tuples = true;
    problem.tuple_extents = Shape(std::span(x_.begin(), tuple_size));
    problem.data = {problem.tuple_extents.element_count(), slice};
    problem.updates = {extent_product(indices, 0, indices.rank() - 1), slice};
    problem.in_order = problem.length() <= in_order_limit();
    return problem;
  }

  const Contract& call_;
  const Layout& layout_;
  const Settings& settings_;
  const Shape& x_;
};

}  // namespace

Lowered lower(const Operator& op, std::span<const OperandSpec> inputs, const Settings& settings,
              std::span<const OperandSpec> outputs) {
  const Contract call(op, inputs, settings, outputs);
  const Layout layout(call);
  Lowered lowered{Lowering(call, layout).problem(), op.outputs_for(settings), call.output_type,
                  call.output_shape, call.other_shape};
  lowered.by_lengths = settings.by_lengths && call.has_offsets();
  layout.complete(lowered);
  return lowered;
}

Lowered lower_row_major(const Operator& op, std::span<const OperandSpec> inputs,
                        const Settings& settings) {
  const Lowered inferred = lower(op, inputs, settings);
  std::vector<OperandSpec> outputs;
  outputs.reserve(inferred.outputs.size());
  for (const Port& port : inferred.outputs)
    outputs.push_back({inferred.type_of(port), &inferred.shape_of(port)});
  Lowered lowered = lower(op, inputs, settings, outputs);
  lowered.output_strides = lowered.state_strides = {};
  return lowered;
}

}  // namespace upsweep::ops
