#pragma once

#include "backend/webgpu/plan/planner.hpp"
#include "ops/lower.hpp"

namespace upsweep::web {

/// One plan for all steps of a call, with their temporaries among its scratch. JavaScript then
/// needs to know nothing of copies and positions.
plan::Plan plan_of_call(const ops::Lowered& call, bool in_place, const plan::Target& target);

}  // namespace upsweep::web
