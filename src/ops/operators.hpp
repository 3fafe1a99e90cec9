#pragma once

// The one table of operators, which the public functions, the command and the case files share.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/problem.hpp"
#include "upsweep/order.hpp"
#include "upsweep/scatter.hpp"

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

/// Every operator's settings, with ONNX's names and defaults.
struct Settings {
  std::int64_t axis = 0;
  std::vector<std::int64_t> axes{};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
  bool exclusive = false;
  bool reverse = false;
  bool flip_output = false;
  Reduction reduction = Reduction::none;
  bool unique_indices = false;
  Order order = Order::parallel;
  std::optional<DType> output_dtype{};
};

std::span<const Operator> operators();
const Operator& get_operator(OperatorId id);
bool accepts(const Operator& op, DType type);

}  // namespace upsweep::ops
