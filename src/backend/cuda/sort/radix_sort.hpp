#pragma once

#include "backend/cuda/common/builder.hpp"

namespace upsweep::cuda {

/// Sorts `count` records of radix_sort.cuh, whose keys are below `keys`, and returns where they
/// then lie. `offset` is the type of their two members. Unless `condition` holds, nothing is moved.
Word add_radix_sort(Builder& builder, Word records, std::int64_t count, std::int64_t keys,
                    DType offset, const Condition& condition);

}  // namespace upsweep::cuda
