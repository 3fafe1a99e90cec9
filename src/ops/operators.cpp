#include "ops/operators.hpp"

#include "core/types.hpp"

namespace upsweep::ops {
namespace {

constexpr Port x[] = {{"x", Role::input}};
constexpr Port y[] = {{"y", Role::output}};
constexpr Port scan_inputs[] = {{"initial_state", Role::initial_state},
                                {"scan_input", Role::input}};
constexpr Port linear_inputs[] = {
    {"initial_state", Role::initial_state}, {"a", Role::coefficient}, {"b", Role::input}};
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
constexpr auto stateful_settings =
    names_of(&S::axis, &S::reverse, &S::flip_output, &S::order, &S::output_dtype);
constexpr auto elements_settings = names_of(&S::axis, &S::reduction, &S::unique_indices, &S::order);
constexpr auto nd_settings = names_of(&S::reduction, &S::unique_indices, &S::order);
constexpr auto reduce_settings =
    names_of(&S::axes, &S::keepdims, &S::noop_with_empty_axes, &S::order, &S::output_dtype);

constexpr Operator reduction(std::string_view name, Rule rule, Accepts accepts) {
  return {name, Form::reduce, rule, accepts, x, y, reduce_settings};
}

constexpr Operator table[] = {
    {"CumSum", Form::cumulative, Rule::sum, Accepts::all, x, y, cumulative_settings},
    {"CumProd", Form::cumulative, Rule::product, Accepts::all, x, y, cumulative_settings},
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
};

/// A sum or product of integers can outgrow their type. A Scan's has the type of its state.
bool widens_integers(const Operator& op) {
  const RuleTraits& traits = traits_of(op.rule);
  return (op.form == Form::cumulative || op.form == Form::reduce) &&
         traits.finish == Finish::none &&
         (traits.combine == Combine::add || traits.combine == Combine::multiply);
}

}  // namespace

std::span<const Operator> operators() { return table; }

const Operator& get_operator(OperatorId id) { return table[static_cast<std::size_t>(id)]; }

bool accepts(const Operator& op, DType type) {
  if (op.accepts == Accepts::floats) return is_float(type);
  return op.accepts == Accepts::all || type != DType::boolean;
}

bool can_give(const Operator& op, DType input, DType output) {
  if (is_float(input)) return output == input || (is_half(input) && output == DType::float32);
  if (!widens_integers(op)) return output == input;
  if (is_float(output) || output >= DType::boolean) return false;
  // The output must hold every value of the input.
  if (input == DType::boolean || output == input) return true;
  return bytes_of(output) > bytes_of(input) &&
         (is_signed_integer(output) || !is_signed_integer(input));
}

DType default_output_type(const Operator& op, DType input) {
  // ONNX keeps the type of wider integers, and does not define these. NumPy widens them.
  if (is_float(input) || bytes_of(input) > 2 || !widens_integers(op)) return input;
  return is_signed_integer(input) || input == DType::boolean ? DType::int64 : DType::uint64;
}

}  // namespace upsweep::ops
