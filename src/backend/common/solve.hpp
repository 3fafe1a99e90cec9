#pragma once

// Takes a call through the steps of its schedule, on any back end.

#include "backend/backend.hpp"
#include "ops/lower.hpp"

namespace upsweep::backend {

/// Returns the variant that ran the call's own problem.
std::string solve(Backend& backend, const ops::Lowered& lowered, const Operands& operands,
                  const CallContext& call);

/// The most working memory that `solve` takes, in place or not.
std::int64_t scratch_bytes(Backend& backend, const ops::Lowered& lowered);

/// `Backend::explain` for each step, the call's own problem first.
std::string explain(Backend& backend, const ops::Lowered& lowered, bool with_source);

/// `Backend::time` for all steps together.
std::optional<double> time(Backend& backend, const ops::Lowered& lowered, const Operands& operands,
                           int repeats);

}  // namespace upsweep::backend
