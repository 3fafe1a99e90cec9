#pragma once

// A Scan's operands may each have their own axis and direction, and its body may broadcast them.
// Upsweep's all have one layout.

#include <optional>

#include "upsweep/view.hpp"

namespace upsweep::ort {

/// Where a tensor keeps its steps.
struct Steps {
  std::size_t axis = 0;
  bool reverse = false;

  friend bool operator==(const Steps&, const Steps&) = default;
};

/// Fills `to` with the steps of `from`, each broadcast to the shape of a step of `to`. With no
/// `from_steps`, all of `from` is every step.
void copy_steps(const TensorView& from, std::optional<Steps> from_steps,
                const MutableTensorView& to, Steps to_steps);

}  // namespace upsweep::ort
