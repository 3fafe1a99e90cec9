#pragma once

#include <optional>
#include <span>

#include "ops/operators.hpp"
#include "ops/problem.hpp"

namespace upsweep::ops {

/// An input's type and shape. The shape is the caller's, and outlives the call to `lower`.
struct InputSpec {
  DType type = DType::float32;
  const Shape* shape = nullptr;
};

struct Lowered {
  Problem problem;
  DType output_type;  ///< Of every output.
  Shape output_shape;
  Shape state_shape{};

  const Shape& shape_of(const Port& output) const {
    return output.role == Role::final_state ? state_shape : output_shape;
  }
};

/// Validates a call, infers its outputs and merges its axes. `inputs` are in port order.
/// `offered` is the type of an output that the caller has. Without `output_dtype`, it is the
/// result's type if the operator can give that.
Lowered lower(const Operator& op, std::span<const InputSpec> inputs, const Settings& settings,
              std::optional<DType> offered = std::nullopt);

}  // namespace upsweep::ops
