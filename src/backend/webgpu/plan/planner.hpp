#pragma once

// Turns problems into plans. Nothing here calls WebGPU.

#include <string>
#include <string_view>
#include <vector>

#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/plan/target.hpp"
#include "ops/schedule.hpp"

namespace upsweep::plan {

/// `in_place` says that the output is the input. The plan then names only the input.
Plan make_plan(const ops::Problem& problem, bool in_place, const Target& target);

ops::Abilities abilities_of(const Target& target);

/// Copies the input to the output.
Plan plan_copy(std::int64_t bytes, const Target& target);

/// Tests the device's arithmetic. `read_probe` interprets the first word of its output.
Plan plan_probe(const Target& target);
Arithmetic read_probe(std::uint32_t faults);

/// The variants of the problem's family.
std::vector<std::string_view> variant_names(const ops::Problem& problem);

/// The shader as WGSL.
std::string render(const Shader& shader);

/// The variant and why, the dispatches and the scratch, as lines of text.
std::string describe(const Plan& plan, bool with_wgsl);

}  // namespace upsweep::plan
