#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ops/problem.hpp"

namespace upsweep::verify {

struct Mismatch {
  ops::Role role;
  std::int64_t position;
  std::string got;
  std::string expected;  ///< The value, and the range allowed round it, if any.
};

/// Holds a back end's outputs to the promises of docs/numerics.md: serial and exact results to the
/// plain loop's bits (NaN payloads aside), the others to the wide reference within their bounds.
/// Elements that a scatter does not touch must keep every bit, even of a NaN.
/// `operands` has the inputs as they were before the run, and the outputs to check.
std::optional<Mismatch> check(const ops::Problem& problem, const ops::HostOperands& operands);

}  // namespace upsweep::verify
