#pragma once

// Copies in host memory, between any strides.

#include "ops/problem.hpp"
#include "upsweep/device.hpp"

namespace upsweep::api {

/// The device of calls that name none, and have only host memory.
const Device& default_cpu();

void copy_on_host(const ops::CopyProblem& copy, void* to, const void* from);

/// Between two layouts of one shape. No strides stand for the dense ones.
ops::CopyProblem relayout(DType type, const Shape& shape, const Strides& from, const Strides& to);

}  // namespace upsweep::api
