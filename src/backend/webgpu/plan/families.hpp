#pragma once

#include <string_view>
#include <vector>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

void plan_family(Builder& builder, const ops::ScanProblem& problem);
void plan_family(Builder& builder, const ops::ReduceProblem& problem);
void plan_family(Builder& builder, const ops::ScatterProblem& problem);
void plan_family(Builder& builder, const ops::SegmentProblem& problem);
void plan_family(Builder& builder, const ops::CopyProblem& problem);

std::vector<std::string_view> family_variants(const ops::ScanProblem& problem);
std::vector<std::string_view> family_variants(const ops::ReduceProblem& problem);
std::vector<std::string_view> family_variants(const ops::ScatterProblem& problem);

/// The other families have one way each.
template <class Problem>
std::vector<std::string_view> family_variants(const Problem& /*problem*/) {
  return {};
}

}  // namespace upsweep::plan
