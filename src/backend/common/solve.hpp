#pragma once

// A scan that flips its output cannot run in place, since it would overwrite rows that it has yet
// to read. This is the one place that knows, so no back end's `run` meets that case.

#include "backend/backend.hpp"

namespace upsweep::backend {

/// `backend.run`, for any problem in place too.
std::string solve(Backend& backend, const ops::Problem& problem, const Operands& operands,
                  const CallContext& call);

/// The most working memory that `solve` takes.
std::int64_t scratch_bytes(Backend& backend, const ops::Problem& problem);

}  // namespace upsweep::backend
