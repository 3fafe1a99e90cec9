#pragma once

#include "backend/cuda/common/builder.hpp"

namespace upsweep::cuda {

/// For other families: the exclusive sums of `count` unsigned integers in scratch, in place.
void add_exclusive_sum(Builder& builder, Word values, DType type, std::int64_t count,
                       const Condition& condition);

}  // namespace upsweep::cuda
