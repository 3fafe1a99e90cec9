#pragma once

// From a problem to the program that solves it. Nothing here calls CUDA.

#include "backend/cuda/common/builder.hpp"

namespace upsweep::cuda {

Program plan(const ops::ScanProblem& problem, Builder builder);
/// For `Backend::flip_rows`.
Program plan_flip(const ops::ScanProblem& problem, Builder builder);
Program plan(const ops::ReduceProblem& problem, Builder builder);
Program plan(const ops::ScatterProblem& problem, Builder builder);
Program plan(const ops::SegmentProblem& problem, Builder builder);
Program plan(const ops::CopyProblem& problem, Builder builder);

inline Program plan(const ops::Problem& problem, const Builder& builder) {
  return std::visit([&](const auto& family) { return plan(family, builder); }, problem);
}

std::vector<std::string_view> scan_variants();
std::vector<std::string_view> reduce_variants();
std::vector<std::string_view> scatter_variants();

}  // namespace upsweep::cuda
