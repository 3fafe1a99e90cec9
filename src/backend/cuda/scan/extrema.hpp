#pragma once

// Small scans that are `with_positions`.

#include "backend/cuda/common/builder.hpp"

namespace upsweep::cuda {

/// For `Abilities::scans_both`.
bool scans_both(const ops::Problem& problem);

Program plan_extrema(const ops::ScanProblem& problem, Builder builder);
Program plan_extrema(const ops::SegmentProblem& problem, Builder builder);

}  // namespace upsweep::cuda
