#include "ops/operators.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep::ops {
namespace {

constexpr Port x[] = {{"x", Role::input}};
constexpr Port y[] = {{"y", Role::output}};
constexpr Port any_offsets = {"offsets", Role::indices, true};
constexpr Port cumulative_inputs[] = {x[0], any_offsets};
constexpr Port segment_inputs[] = {x[0], {"offsets", Role::indices}};
constexpr Port extrema[] = {y[0], {"positions", Role::positions, true}};
constexpr Port scan_inputs[] = {
    {"initial_state", Role::initial_state}, {"scan_input", Role::input}, any_offsets};
constexpr Port linear_inputs[] = {{"initial_state", Role::initial_state},
                                  {"a", Role::coefficient},
                                  {"b", Role::input},
                                  any_offsets};
constexpr Port scan_outputs[] = {{"final_state", Role::final_state}, {"scan_output", Role::output}};
constexpr Port scatter_inputs[] = {
    {"data", Role::input}, {"indices", Role::indices}, {"updates", Role::updates}};
constexpr Port scatter_outputs[] = {{"output", Role::output}};

template <class... Fields>
constexpr std::array<std::string_view, sizeof...(Fields)> names_of(Fields... fields) {
  return {name_of(fields)...};
}

using S = Settings;
constexpr auto cumulative_settings =
    names_of(&S::axis, &S::exclusive, &S::reverse, &S::order, &S::output_dtype);
constexpr auto extrema_settings =
    names_of(&S::axis, &S::exclusive, &S::reverse, &S::positions, &S::order);
constexpr auto stateful_settings =
    names_of(&S::axis, &S::reverse, &S::flip_output, &S::order, &S::output_dtype);
constexpr auto elements_settings = names_of(&S::axis, &S::reduction, &S::unique_indices, &S::order);
constexpr auto nd_settings = names_of(&S::reduction, &S::unique_indices, &S::order);
constexpr auto reduce_settings =
    names_of(&S::axes, &S::keepdims, &S::noop_with_empty_axes, &S::order, &S::output_dtype);
constexpr auto position_settings = names_of(&S::axis, &S::keepdims, &S::select_last_index);
constexpr auto segment_settings =
    names_of(&S::axis, &S::reduction, &S::positions, &S::order, &S::output_dtype);

constexpr Operator cumulative(std::string_view name, Rule rule, Accepts accepts) {
  if (traits_of(rule).is_extremum())
    return {name, Form::cumulative, rule, accepts, cumulative_inputs, extrema, extrema_settings};
  return {name, Form::cumulative, rule, accepts, cumulative_inputs, y, cumulative_settings};
}

constexpr Operator reduction(std::string_view name, Rule rule, Accepts accepts) {
  return {name, Form::reduce, rule, accepts, x, y, reduce_settings};
}

constexpr Operator table[] = {
    cumulative("CumSum", Rule::sum, Accepts::all),
    cumulative("CumProd", Rule::product, Accepts::all),
    cumulative("LogCumSumExp", Rule::log_sum_exp, Accepts::floats),
    cumulative("CumMax", Rule::max, Accepts::all),
    cumulative("CumMin", Rule::min, Accepts::all),
    {"Scan", Form::stateful, Rule::sum, Accepts::numbers, scan_inputs, scan_outputs,
     stateful_settings},
    {"LinearScan", Form::stateful, Rule::affine, Accepts::floats, linear_inputs, scan_outputs,
     stateful_settings},
    {"ScatterElements", Form::scatter_elements, Rule::last, Accepts::all, scatter_inputs,
     scatter_outputs, elements_settings},
    {"ScatterND", Form::scatter_nd, Rule::last, Accepts::all, scatter_inputs, scatter_outputs,
     nd_settings},
    reduction("ReduceSum", Rule::sum, Accepts::all),
    reduction("ReduceProd", Rule::product, Accepts::all),
    reduction("ReduceMin", Rule::min, Accepts::all),
    reduction("ReduceMax", Rule::max, Accepts::all),
    reduction("ReduceMean", Rule::mean, Accepts::numbers),
    reduction("ReduceL1", Rule::l1, Accepts::all),
    reduction("ReduceL2", Rule::l2, Accepts::floats),
    reduction("ReduceSumSquare", Rule::sum_square, Accepts::all),
    reduction("ReduceLogSum", Rule::log_sum, Accepts::floats),
    reduction("ReduceLogSumExp", Rule::log_sum_exp, Accepts::floats),
    {"ArgMax", Form::position, Rule::argmax, Accepts::all, x, y, position_settings},
    {"ArgMin", Form::position, Rule::argmin, Accepts::all, x, y, position_settings},
    {"SegmentReduce", Form::segment, Rule::sum, Accepts::all, segment_inputs, extrema,
     segment_settings},
};

using R = Reduction;
constexpr R scatter_reductions[] = {R::none, R::add, R::mul, R::max, R::min, R::mean};
constexpr R segment_reductions[] = {R::sum, R::prod, R::mean, R::min, R::max, R::logsumexp};

/// The operator that folds a sequence in that way. Nothing is folded with `none`.
std::optional<OperatorId> reducer_of(Reduction reduction) {
  switch (reduction) {
    case R::none: break;
    case R::add:
    case R::sum: return OperatorId::reduce_sum;
    case R::mul:
    case R::prod: return OperatorId::reduce_prod;
    case R::max: return OperatorId::reduce_max;
    case R::min: return OperatorId::reduce_min;
    case R::mean: return OperatorId::reduce_mean;
    case R::logsumexp: return OperatorId::reduce_log_sum_exp;
  }
  return std::nullopt;
}

void check_reduction(const Operator& op, Reduction given) {
  const std::span<const Reduction> allowed = reductions_of(op);
  const bool is_named = static_cast<std::size_t>(given) < reduction_names.size();
  if (is_named && std::ranges::count(allowed, reducer_of(given), reducer_of) > 0) return;
  std::vector<std::string_view> names;
  for (const Reduction each : allowed) names.push_back(name_of(each));
  fail_argument("{}: reduction is {}, but must be one of {}", op.name,
                is_named ? std::string(name_of(given)) : std::to_string(static_cast<int>(given)),
                fmt::join(names, ", "));
}

/// A sum or product of integers can outgrow their type. A Scan's has the type of its state.
bool widens_integers(const Operator& op, Rule rule) {
  const RuleTraits& traits = traits_of(rule);
  return (op.form == Form::cumulative || op.form == Form::reduce || op.form == Form::segment) &&
         traits.finish == Finish::none &&
         (traits.combine == Combine::add || traits.combine == Combine::multiply);
}

}  // namespace

std::span<const Operator> operators() { return table; }

const Operator& get_operator(OperatorId id) { return table[static_cast<std::size_t>(id)]; }

OperatorId Operator::id() const { return static_cast<OperatorId>(this - table); }

std::span<const Port> Operator::outputs_for(const Settings& given) const {
  if (is_extremum(given.aggregation)) return extrema;
  return outputs.first(outputs.size() - (outputs.back().optional && !given.positions ? 1 : 0));
}

std::span<const Reduction> reductions_of(const Operator& op) {
  if (op.form == Form::segment) return segment_reductions;
  if (op.form == Form::scatter_elements || op.form == Form::scatter_nd) return scatter_reductions;
  return {};
}

Rule rule_of(const Operator& op, const Settings& settings) {
  if (reductions_of(op).empty()) return op.rule;
  check_reduction(op, settings.reduction);
  const std::optional<OperatorId> reducer = reducer_of(settings.reduction);
  return reducer ? get_operator(*reducer).rule : Rule::last;
}

bool accepts(const Operator& op, Rule rule, DType type) {
  // ONNX defines no mean of bool, and a logarithm of integers would not fit their type.
  if (rule == Rule::mean) return type != DType::boolean;
  if (rule == Rule::log_sum_exp) return is_float(type);
  if (op.accepts == Accepts::floats) return is_float(type);
  return op.accepts == Accepts::all || type != DType::boolean;
}

bool can_give(const Operator& op, Rule rule, DType input, DType output) {
  if (traits_of(rule).gives_positions()) return output == DType::int64;
  if (op.form == Form::cumulative && traits_of(rule).is_extremum()) return output == input;
  if (is_float(input)) return output == input || (is_half(input) && output == DType::float32);
  if (!widens_integers(op, rule)) return output == input;
  if (is_float(output) || output >= DType::boolean) return false;
  // The output must hold every value of the input.
  if (input == DType::boolean || output == input) return true;
  return bytes_of(output) > bytes_of(input) &&
         (is_signed_integer(output) || !is_signed_integer(input));
}

DType default_output_type(const Operator& op, Rule rule, DType input) {
  if (traits_of(rule).gives_positions()) return DType::int64;
  // ONNX keeps the type of wider integers, and does not define these. NumPy widens them.
  if (is_float(input) || bytes_of(input) > 2 || !widens_integers(op, rule)) return input;
  return is_signed_integer(input) || input == DType::boolean ? DType::int64 : DType::uint64;
}

}  // namespace upsweep::ops
