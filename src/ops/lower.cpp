#include "ops/lower.hpp"

#include <fmt/ranges.h>

#include <bitset>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep::ops {
namespace {

/// One call's inputs by role, and the checks that its forms share.
class Contract {
 public:
  Contract(const Operator& op, std::span<const InputSpec> inputs, const Settings& settings,
           std::optional<DType> offered)
      : op_(op), settings_(settings), offered_(offered) {
    if (inputs.size() != op.inputs.size()) {
      std::vector<std::string_view> names;
      for (const Port& port : op.inputs) names.push_back(port.name);
      refuse("takes {} input{} ({}), but got {}", names.size(), names.size() == 1 ? "" : "s",
             fmt::join(names, ", "), inputs.size());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      specs_[op.inputs[i].role] = inputs[i];
      names_[op.inputs[i].role] = op.inputs[i].name;
    }
    check_types();
    if (settings.order > Order::serial) {
      refuse("order {} is neither parallel nor serial", static_cast<int>(settings.order));
    }
  }

  Lowered scan() const {
    const Shape& x = shape(Role::input);
    const std::size_t axis = checked_axis(settings_.axis);
    const bool stateful = op_.form == Form::stateful;
    ScanProblem problem{.rule = op_.rule,
                        .type = type(),
                        .output_type = output_type(),
                        .serial = is_serial(),
                        .in_order = is_in_order(x[axis]),
                        .outer = extent_product(x, 0, axis),
                        .length = x[axis],
                        .inner = extent_product(x, axis + 1, x.rank()),
                        .exclusive = !stateful && settings_.exclusive,
                        .reverse = settings_.reverse,
                        .has_state = stateful,
                        .flip_output = stateful && settings_.flip_output};
    if (!stateful) return {problem, problem.output_type, x};

    ShapeBuilder state;
    for (std::size_t d = 0; d < x.rank(); ++d) {
      if (d != axis) state.push(x[d]);
    }
    expect_shape(Role::initial_state, state.shape(), "that of one step");
    if (op_.rule == Rule::affine) expect_shape(Role::coefficient, x, "that of b");
    return {problem, problem.output_type, x, state.shape()};
  }

  Lowered reduce() const {
    const Shape& x = shape(Role::input);
    const std::bitset<Shape::max_rank> reduced = reduced_axes();
    ReduceProblem problem{
        .rule = op_.rule, .type = type(), .output_type = output_type(), .serial = is_serial()};
    ShapeBuilder y;
    for (std::size_t d = 0; d < x.rank(); ++d) {
      if (!reduced[d] || settings_.keepdims) y.push(reduced[d] ? 1 : x[d]);
      (reduced[d] ? problem.length : problem.sequences) *= x[d];
    }
    problem.in_order = is_in_order(problem.length);

    const bool grouping_matters =
        !problem.in_order && is_float(type()) && traits_of(op_.rule).rounds();
    ShapeBuilder merged;
    bool after_kept = false;  // A kept axis of extent 1 follows the last merged one.
    for (std::size_t d = 0; d < x.rank(); ++d) {
      if (x[d] == 1) {
        after_kept = after_kept || !reduced[d];
        continue;
      }
      if (merged.rank() == 0) problem.first_reduced = reduced[d];
      if (merged.rank() == 0 || problem.reduced(merged.rank() - 1) != reduced[d]) {
        merged.push(x[d]);
      } else if (reduced[d] && after_kept && grouping_matters) {
        merged.push(1);
        merged.push(x[d]);
      } else {
        merged.back() *= x[d];
      }
      after_kept = false;
    }
    const bool trivial = problem.length <= 1 || problem.sequences == 0;
    problem.extents = trivial ? Shape{problem.sequences, problem.length} : merged.shape();
    if (trivial) problem.first_reduced = false;
    return {problem, problem.output_type, y.shape()};
  }

  Lowered scatter_elements() const {
    const Shape& data = shape(Role::input);
    const Shape& indices = shape(Role::indices);
    const std::size_t axis = checked_axis(settings_.axis);
    if (indices.rank() != data.rank()) {
      refuse("indices has rank {}, but must have the rank of data, {}", indices.rank(),
             data.rank());
    }
    expect_shape(Role::updates, indices, "that of indices");

    ScatterProblem problem = scatter_problem();
    ShapeBuilder merged_data;
    ShapeBuilder merged_updates;
    bool can_merge = false;
    for (std::size_t d = 0; d < data.rank(); ++d) {
      if (d != axis && indices[d] > data[d]) {
        refuse("indices {} is larger than data {} on axis {}; only axis {} may be longer",
               to_string(indices), to_string(data), d, axis);
      }
      const bool whole = d != axis && indices[d] == data[d];
      if (whole && data[d] == 1) continue;
      if (whole && can_merge) {
        merged_data.back() *= data[d];
        merged_updates.back() *= data[d];
        continue;
      }
      if (d == axis) problem.axis = merged_data.rank();
      merged_data.push(data[d]);
      merged_updates.push(indices[d]);
      can_merge = d != axis;
    }
    problem.data = merged_data.shape();
    problem.updates = merged_updates.shape();
    problem.in_order = is_in_order(problem.length());
    return {problem, type(), data};
  }

  Lowered scatter_nd() const {
    const Shape& data = shape(Role::input);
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
    expect_shape(Role::updates, updates.shape(), "one slice of data for each index tuple");

    ScatterProblem problem = scatter_problem();
    const std::int64_t slice = extent_product(data, tuple_size, data.rank());
    problem.tuples = true;
    problem.tuple_extents = Shape(std::span(data.begin(), tuple_size));
    problem.data = {problem.tuple_extents.element_count(), slice};
    problem.updates = {extent_product(indices, 0, batch_rank), slice};
    problem.in_order = is_in_order(problem.length());
    return {problem, type(), data};
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    fail_argument("{}: {}", op_.name, fmt::format(message, std::forward<Args>(args)...));
  }

  const Shape& shape(Role role) const { return *specs_[role].shape; }
  DType type() const { return specs_[Role::input].type; }

  void check_types() const {
    if (!accepts(op_, type())) {
      refuse("{} is {}, but must be of a float{} type", names_[Role::input], name_of(type()),
             op_.accepts == Accepts::floats ? "" : " or integer");
    }
    for (const Port& port : op_.inputs) {
      const DType given = specs_[port.role].type;
      if (port.role == Role::indices) {
        if (given != DType::int32 && given != DType::int64) {
          refuse("indices is {}, but must be int32 or int64", name_of(given));
        }
      } else if (given != type()) {
        refuse("{} is {}, but must have the type of {}, {}", port.name, name_of(given),
               names_[Role::input], name_of(type()));
      }
    }
  }

  DType output_type() const {
    const auto can_be = [&](DType output) { return can_give(op_, type(), output); };
    if (!settings_.output_dtype) {
      return offered_ && can_be(*offered_) ? *offered_ : default_output_type(op_, type());
    }
    const DType wanted = *settings_.output_dtype;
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

  void expect_shape(Role role, const Shape& expected, std::string_view reason) const {
    if (shape(role) != expected) {
      refuse("{} has shape {}, but must have {}: {}", names_[role], to_string(shape(role)),
             to_string(expected), reason);
    }
  }

  std::size_t checked_axis(std::int64_t axis) const {
    const auto rank = static_cast<std::int64_t>(shape(Role::input).rank());
    if (rank == 0) refuse("{} is a scalar, so it has no axis {}", names_[Role::input], axis);
    if (axis < -rank || axis >= rank) {
      refuse("axis {} is out of range: {} has rank {}, which allows {} to {}", axis,
             names_[Role::input], rank, -rank, rank - 1);
    }
    return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
  }

  std::bitset<Shape::max_rank> reduced_axes() const {
    std::bitset<Shape::max_rank> reduced;
    if (settings_.axes.empty() && !settings_.noop_with_empty_axes) reduced.set();
    for (const std::int64_t given : settings_.axes) {
      const std::size_t axis = checked_axis(given);
      if (reduced[axis]) {
        refuse("axes [{}] names axis {} twice", fmt::join(settings_.axes, ", "), axis);
      }
      reduced.set(axis);
    }
    return reduced;
  }

  bool is_serial() const { return settings_.order == Order::serial; }

  bool is_in_order(std::int64_t length) const {
    const bool is_onnx_scan = op_.form == Form::stateful && op_.rule == Rule::sum;
    return is_serial() || length <= (is_onnx_scan ? short_scan_limit : short_sequence_limit);
  }

  Rule scatter_rule() const {
    const bool logical = type() == DType::boolean;
    switch (settings_.reduction) {
      case Reduction::none: return Rule::last;
      case Reduction::add: return logical ? Rule::max : Rule::sum;
      case Reduction::mul: return logical ? Rule::min : Rule::product;
      case Reduction::max: return Rule::max;
      case Reduction::min: return Rule::min;
    }
    refuse("reduction {} is none of {}", static_cast<int>(settings_.reduction),
           fmt::join(reduction_names, ", "));
  }

  ScatterProblem scatter_problem() const {
    return {.rule = scatter_rule(),
            .type = type(),
            .index_type = specs_[Role::indices].type,
            .serial = is_serial(),
            .unique = settings_.unique_indices,
            .index_shape = shape(Role::indices)};
  }

  const Operator& op_;
  const Settings& settings_;
  std::optional<DType> offered_;
  ByRole<InputSpec> specs_;
  ByRole<std::string_view> names_;
};

}  // namespace

Lowered lower(const Operator& op, std::span<const InputSpec> inputs, const Settings& settings,
              std::optional<DType> offered) {
  const Contract contract(op, inputs, settings, offered);
  switch (op.form) {
    case Form::cumulative:
    case Form::stateful: return contract.scan();
    case Form::scatter_elements: return contract.scatter_elements();
    case Form::scatter_nd: return contract.scatter_nd();
    case Form::reduce: return contract.reduce();
  }
  fail(ErrorCode::internal, "{} has no form", op.name);
}

}  // namespace upsweep::ops
