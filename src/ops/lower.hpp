#pragma once

#include <span>
#include <vector>

#include "ops/operators.hpp"
#include "ops/problem.hpp"

namespace upsweep::ops {

/// An operand's type and layout. The shape and strides are the caller's, and outlive `lower`.
struct OperandSpec {
  DType type = DType::float32;
  const Shape* shape = nullptr;
  std::span<const std::int64_t> strides{};
  /// An input that must be copied first, since an output lies across it in another layout.
  bool is_overwritten = false;
};

/// An operand that does not lie as the problem needs it, and so goes through a dense temporary.
struct StagedOperand {
  Role role;
  /// Into the temporary for an input, and out of it for an output.
  CopyProblem copy;
};

struct Lowered {
  Problem problem;
  std::span<const Port> outputs;  ///< Those that this call has.
  DType output_type;              ///< Of all outputs but positions.
  Shape output_shape;
  Shape state_shape{};
  /// New outputs lie in memory as the input does, so that they need no copy.
  Strides output_strides{};
  Strides state_strides{};
  std::vector<StagedOperand> staged{};
  /// Whether an output that starts where its input does is that very input.
  bool may_be_in_place = true;
  /// Whether an input that is broadcast or has gaps may be read with no copy. It may not be where
  /// an output lies across any input.
  bool may_skip_copies = true;
  bool by_lengths = false;  ///< As in `Settings`.

  DType type_of(const Port& output) const {
    return output.role == Role::positions ? DType::int64 : output_type;
  }
  const Shape& shape_of(const Port& output) const {
    return output.role == Role::final_state ? state_shape : output_shape;
  }
  const Strides& strides_of(const Port& output) const {
    return output.role == Role::final_state ? state_strides : output_strides;
  }
  bool has_positions() const { return outputs.back().role == Role::positions; }
};

/// Validates a call, infers its outputs and merges its axes. Operands are in port order, and
/// `outputs` are those that the caller has, if any. Without `output_dtype`, the result has their
/// type if the operator can give that.
Lowered lower(const Operator& op, std::span<const OperandSpec> inputs, const Settings& settings,
              std::span<const OperandSpec> outputs = {});

/// The same for new outputs that are row-major, however the input lies.
Lowered lower_row_major(const Operator& op, std::span<const OperandSpec> inputs,
                        const Settings& settings);

}  // namespace upsweep::ops
