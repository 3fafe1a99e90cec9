#pragma once

// The one table of operators, which the public functions, the command and the case files share.

#include <cstdint>
#include <span>
#include <string_view>

#include "ops/problem.hpp"
#include "ops/settings.hpp"

namespace upsweep::ops {

/// In the order of the table.
enum class OperatorId : std::uint8_t {
  cumsum,
  cumprod,
  scan,
  linear_scan,
  scatter_elements,
  scatter_nd,
  reduce_sum,
  reduce_prod,
  reduce_min,
  reduce_max,
  reduce_mean,
  reduce_l1,
  reduce_l2,
  reduce_sum_square,
  reduce_log_sum,
  reduce_log_sum_exp,
};

/// Operators of one form have the same ports, settings and shape rules.
enum class Form : std::uint8_t { cumulative, stateful, scatter_elements, scatter_nd, reduce };

enum class Accepts : std::uint8_t { floats, numbers, all };

struct Port {
  std::string_view name;
  Role role;
};

struct Operator {
  std::string_view name;  ///< As ONNX spells it.
  Form form;
  Rule rule;  ///< A scatter's comes from its `reduction`.
  Accepts accepts;
  std::span<const Port> inputs;
  std::span<const Port> outputs;
  /// The names of the fields of `Settings` that it reads.
  std::span<const std::string_view> settings;
};

std::span<const Operator> operators();
const Operator& get_operator(OperatorId id);
bool accepts(const Operator& op, DType type);
/// Whether `op` can give results of type `output` for inputs of type `input`.
bool can_give(const Operator& op, DType input, DType output);
DType default_output_type(const Operator& op, DType input);

}  // namespace upsweep::ops
