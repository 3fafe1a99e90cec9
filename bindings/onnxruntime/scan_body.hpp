#pragma once

#include "graph.hpp"
#include "ops/operators.hpp"

namespace upsweep::ort {

/// A Scan body that computes `state + b` or `state * a + b`, and gives out nothing else. Each of
/// `a` and `b` is an input of the body, a constant in it, or a value from outside it.
struct Recurrence {
  Ort::ConstValueInfo a{};  ///< Null for a sum.
  Ort::ConstValueInfo b{};

  /// Scan or LinearScan.
  const ops::Operator& op() const {
    return ops::get_operator(a != nullptr ? ops::OperatorId::linear_scan : ops::OperatorId::scan);
  }
};

Ort::ConstGraph body_of(const Ort::ConstNode& scan);

/// Whether a body reads the value from outside, and it is no constant.
bool is_outer_variable(const Ort::ConstValueInfo& value);

/// For a body whose first input and first output are its one state.
std::optional<Recurrence> find_recurrence(const Ort::ConstGraph& body);

}  // namespace upsweep::ort
