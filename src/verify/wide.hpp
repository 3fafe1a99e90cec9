#pragma once

// The wide reference: float results in more than float64, with the error that docs/numerics.md
// allows each of them.

#include <cstdint>
#include <functional>

#include "ops/problem.hpp"

namespace upsweep::verify {

struct WideResult {
  double value = 0;
  /// The least and greatest right answers, before they are rounded to the output's type. Both are
  /// NaN where the answer is NaN.
  double low = 0;
  double high = 0;
  /// The answer may also be NaN, as where nothing is promised because Σ|x| overflows.
  bool or_nan = false;
};

using WideSink = std::function<void(ops::Role role, std::int64_t position, const WideResult&)>;

/// Gives `sink` every element of every output. The problem has a float type, and a rule that
/// rounds: not last, min or max.
void run_wide(const ops::Problem& problem, const ops::HostOperands& inputs, const WideSink& sink);

}  // namespace upsweep::verify
