#pragma once

// Scans and reductions whose results are positions. Those are int64 whatever the input, so they do
// not fit the lanes of the other kernels. Elements become keys in a buffer, a tile at a time.

#include "backend/cpu/context.hpp"

namespace upsweep::cpu {

/// Along the middle axis of [outer, length, inner].
struct PositionSearch {
  static PositionSearch of(const ops::ScanProblem& p);
  static PositionSearch of(const ops::ReduceProblem& p);

  Summary summarize(const Context& context) const;
  std::string_view run(const Context& context, const ops::HostOperands& operands) const;

  ops::ScanProblem p;
  bool reduces;
  bool later_wins;
};

}  // namespace upsweep::cpu
