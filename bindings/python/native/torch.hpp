#pragma once

// The usual call on PyTorch's CUDA tensors, which costs less here than a kernel's launch does.
// upsweep/_cuda.py handles every other case.

#include <nanobind/nanobind.h>

#include "ops/operators.hpp"

namespace upsweep::python {

/// Call it once a program has passed a tensor that has DLPack's C exchange API.
void use_torch(nanobind::handle torch);

/// Null unless all operands are plain, dense CUDA tensors that need no gradient.
nanobind::object call_on_torch(const ops::Operator& op, const nanobind::tuple& inputs,
                               nanobind::handle out, const nanobind::dict& settings);

}  // namespace upsweep::python
