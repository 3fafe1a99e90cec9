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
    {"CumSum", Form::cumulative, Rule::sum, Accepts::numbers, x, y, cumulative_settings},
    {"CumProd", Form::cumulative, Rule::product, Accepts::numbers, x, y, cumulative_settings},
    {"Scan", Form::stateful, Rule::sum, Accepts::numbers, scan_inputs, scan_outputs,
     stateful_settings},
    {"LinearScan", Form::stateful, Rule::affine, Accepts::floats, linear_inputs, scan_outputs,
     stateful_settings},
    {"ScatterElements", Form::scatter_elements, Rule::last, Accepts::all, scatter_inputs,
     scatter_outputs, elements_settings},
    {"ScatterND", Form::scatter_nd, Rule::last, Accepts::all, scatter_inputs, scatter_outputs,
     nd_settings},
    reduction("ReduceSum", Rule::sum, Accepts::numbers),
    reduction("ReduceProd", Rule::product, Accepts::numbers),
    reduction("ReduceMin", Rule::min, Accepts::all),
    reduction("ReduceMax", Rule::max, Accepts::all),
    reduction("ReduceMean", Rule::mean, Accepts::numbers),
    reduction("ReduceL1", Rule::l1, Accepts::numbers),
    reduction("ReduceL2", Rule::l2, Accepts::floats),
    reduction("ReduceSumSquare", Rule::sum_square, Accepts::numbers),
    reduction("ReduceLogSum", Rule::log_sum, Accepts::floats),
    reduction("ReduceLogSumExp", Rule::log_sum_exp, Accepts::floats),
};

}  // namespace

std::span<const Operator> operators() { return table; }

const Operator& get_operator(OperatorId id) { return table[static_cast<std::size_t>(id)]; }

bool accepts(const Operator& op, DType type) {
  if (op.accepts == Accepts::floats) return is_float(type);
  return op.accepts == Accepts::all || type != DType::boolean;
}

}  // namespace upsweep::ops
