#pragma once

#include "backend/cpu/context.hpp"
#include "ops/problem.hpp"

namespace upsweep::cpu {

/// Turns the order of a scan's output rows round, in place.
void flip_rows(const Context& context, const ops::ScanProblem& problem, void* output);

}  // namespace upsweep::cpu
