#pragma once

#include "ops/problem.hpp"

namespace upsweep::reference {

/// The plain left-to-right loops that define each operator.
void run(const ops::ScanProblem& problem, const ops::HostOperands& operands);
void run(const ops::ReduceProblem& problem, const ops::HostOperands& operands);
void run(const ops::ScatterProblem& problem, const ops::HostOperands& operands);

inline void run(const ops::Problem& problem, const ops::HostOperands& operands) {
  std::visit([&](const auto& family) { run(family, operands); }, problem);
}

}  // namespace upsweep::reference
