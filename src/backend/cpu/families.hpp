#pragma once

#include <string_view>
#include <vector>

#include "backend/cpu/context.hpp"
#include "ops/problem.hpp"

namespace upsweep::cpu {

/// Each returns the name of the variant that ran.
std::string_view run(const Context&, const ops::ScanProblem&, const ops::HostOperands&);
std::string_view run(const Context&, const ops::ReduceProblem&, const ops::HostOperands&);
std::string_view run(const Context&, const ops::ScatterProblem&, const ops::HostOperands&);
std::string_view run(const Context&, const ops::SegmentProblem&, const ops::HostOperands&);
std::string_view run(const Context&, const ops::CopyProblem&, const ops::HostOperands&);

Summary summarize(const Context&, const ops::ScanProblem&);
Summary summarize(const Context&, const ops::ReduceProblem&);
Summary summarize(const Context&, const ops::ScatterProblem&);
Summary summarize(const Context&, const ops::SegmentProblem&);
Summary summarize(const Context&, const ops::CopyProblem&);

std::vector<std::string_view> scan_variants();
std::vector<std::string_view> reduce_variants();
std::vector<std::string_view> scatter_variants();

}  // namespace upsweep::cpu
