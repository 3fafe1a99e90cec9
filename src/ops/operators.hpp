#pragma once

// The one table of operators, which the public functions, the command and the case files share.

#include <cstdint>
#include <span>
#include <string_view>

#include "ops/problem.hpp"
#include "ops/settings.hpp"
#include "upsweep/export.hpp"

namespace upsweep::ops {

/// Operators of one form have the same ports, settings and shape rules.
enum class Form : std::uint8_t {
  cumulative,
  stateful,
  scatter_elements,
  scatter_nd,
  reduce,
  position,
  segment
};

enum class Accepts : std::uint8_t { floats, numbers, all };

struct Port {
  std::string_view name;
  Role role;
  /// It comes last, and a call may do without it.
  bool optional = false;
};

struct Operator {
  std::string_view name;  ///< As ONNX spells it.
  Form form;
  Rule rule;  ///< Unless its `reduction` names one.
  Accepts accepts;
  std::span<const Port> inputs;
  std::span<const Port> outputs;
  /// The names of the fields of `Settings` that it reads.
  std::span<const std::string_view> settings;

  OperatorId id() const;
  std::size_t required_inputs() const { return inputs.size() - (inputs.back().optional ? 1 : 0); }
  /// The outputs of a call with these settings.
  UPSWEEP_API std::span<const Port> outputs_for(const Settings& given) const;
};

UPSWEEP_API std::span<const Operator> operators();
UPSWEEP_API const Operator& get_operator(OperatorId id);
/// Its own, or the one that its `reduction` names. It refuses a reduction that it does not have.
UPSWEEP_API Rule rule_of(const Operator& op, const Settings& settings);
/// The values of `reduction` that it takes, without their other names.
std::span<const Reduction> reductions_of(const Operator& op);
UPSWEEP_API bool accepts(const Operator& op, Rule rule, DType type);
/// Whether `op` can give results of type `output` for inputs of type `input`.
bool can_give(const Operator& op, Rule rule, DType input, DType output);
DType default_output_type(const Operator& op, Rule rule, DType input);

}  // namespace upsweep::ops
