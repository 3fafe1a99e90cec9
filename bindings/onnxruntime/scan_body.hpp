#pragma once

#include "graph.hpp"

namespace upsweep::ort {

/// A Scan body that computes `state + b` or `state * a + b`, and gives out nothing else. Each of
/// `a` and `b` is an input of the body, a constant in it, or a value from outside it.
struct Recurrence {
  Ort::ConstValueInfo a{};  ///< Null for a sum.
  Ort::ConstValueInfo b{};
};

/// For a body whose first input and first output are its one state.
std::optional<Recurrence> find_recurrence(const Ort::ConstGraph& body);

}  // namespace upsweep::ort
