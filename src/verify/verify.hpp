#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ops/lower.hpp"

namespace upsweep::verify {

struct Mismatch {
  ops::Role role;
  std::int64_t position;
  std::string got;
  std::string expected;  ///< The value, and the range allowed round it, if any.
};

/// Holds a back end's outputs to the promises of docs/numerics.md: to the reference's bits where
/// bits are promised (NaN payloads aside), and elsewhere to the bounds of wide.hpp.
/// Elements that a scatter does not touch must keep every bit, even of a NaN.
/// `operands` has the inputs as they were before the run, and the outputs to check.
std::optional<Mismatch> check(const ops::Problem& problem, const ops::HostOperands& operands);

/// The same for all steps of a call, whose operands lie as it was lowered for.
std::optional<Mismatch> check_call(const ops::Lowered& call, const ops::HostOperands& operands);

/// Holds float results of a rule that rounds to their error bounds alone, even if bits are
/// promised.
std::optional<Mismatch> check_bounds(const ops::Problem& problem,
                                     const ops::HostOperands& operands);

}  // namespace upsweep::verify
