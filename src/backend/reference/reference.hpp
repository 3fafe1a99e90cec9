#pragma once

// Plain code that defines each operator in both orders. Where docs/numerics.md promises bits, they
// are the ones computed here.

#include "ops/lower.hpp"

namespace upsweep::reference {

void run(const ops::Problem& problem, const ops::HostOperands& operands);

/// All steps of a call, whose operands lie as it was lowered for.
void run_call(const ops::Lowered& call, const ops::HostOperands& operands);

// For `run`, which has already given integers the type of their output.
void run_family(const ops::ScanProblem& problem, const ops::HostOperands& operands);
void run_family(const ops::ReduceProblem& problem, const ops::HostOperands& operands);
void run_family(const ops::ScatterProblem& problem, const ops::HostOperands& operands);
void run_family(const ops::SegmentProblem& problem, const ops::HostOperands& operands);
void run_family(const ops::CopyProblem& problem, const ops::HostOperands& operands);

}  // namespace upsweep::reference
