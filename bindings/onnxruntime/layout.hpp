#pragma once

// A Scan's operands may each have their own axis and direction, and its body may broadcast them.
// Upsweep's all have one layout.

#include <optional>
#include <span>

#include "upsweep/view.hpp"

namespace upsweep::ort {

/// Where a tensor keeps its steps.
struct Steps {
  std::size_t axis = 0;
  bool reverse = false;

  friend bool operator==(const Steps&, const Steps&) = default;
};

/// The shape of `state` once a step of `values` has been added to it. With no `steps`, all of
/// `values` is every step.
Shape broadcast_state(const Shape& state, const Shape& values, std::optional<Steps> steps);

/// Fills `to` with `from`, whose shape must broadcast to it.
void broadcast(const TensorView& from, const MutableTensorView& to);

/// Fills `to` with the steps of `from`, each broadcast to the shape of a step of `to`. With no
/// `from_steps`, all of `from` is every step.
void copy_steps(const TensorView& from, std::optional<Steps> from_steps,
                const MutableTensorView& to, Steps to_steps);

/// Axis i of `to` is axis `axes[i]` of `from`.
void transpose(const TensorView& from, std::span<const std::size_t> axes, void* to);

}  // namespace upsweep::ort
