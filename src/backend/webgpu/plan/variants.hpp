#pragma once

#include <string_view>

#include "backend/common/variants.hpp"
#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

/// Its method appends the job's dispatches to the plan.
template <class Job>
using Variant = backend::Variant<Job, void (*)(const Job&)>;

using backend::always;

/// Picks a variant. A problem that spans buffers is several jobs. Its `main` job names the plan's
/// variant, and must accept a forced one; the others take a forced variant only where they can.
template <class Job, class Method, std::size_t N>
const backend::Variant<Job, Method>& choose(const backend::Variant<Job, Method> (&table)[N],
                                            const Job& job, bool main = true) {
  std::string_view forced = job.builder.tuning.variant;
  if (!main && !backend::can_force(table, job, forced)) forced = {};
  const auto& chosen = backend::choose(table, job, forced);
  if (main) {
    job.builder.plan.variant = chosen.name;
    job.builder.plan.why = forced.empty() ? chosen.why : "it was forced";
  }
  return chosen;
}

}  // namespace upsweep::plan
