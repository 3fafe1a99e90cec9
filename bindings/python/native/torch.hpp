#pragma once

// Calls on PyTorch's tensors with no Python code in between, which cost less than a kernel's
// launch.

#include <nanobind/nanobind.h>

#include "ops/operators.hpp"

namespace upsweep::python {

/// Call it once a program has passed a tensor that has DLPack's C exchange API.
void use_torch(nanobind::handle torch);

/// For the functions of `upsweep`. Null unless all operands are plain CUDA tensors that need no
/// gradient: upsweep/_cuda.py handles every other case.
nanobind::object call_on_torch(const ops::Operator& op, const nanobind::tuple& inputs,
                               nanobind::handle out, const nanobind::dict& settings);

/// Takes the address of `torch_parallel_for`, from PyTorch's stable C interface.
void use_torch_threads(std::uintptr_t parallel_for);

/// For the kernels of `upsweep.torch`, whose tensors the dispatcher has made plain. They are on the
/// CPU or on CUDA, and new results are row-major. Bad indices on CUDA are treated as PyTorch does.
/// A state or coefficient may be a float, and ScatterND's indices a vector of row numbers. The
/// flags are those of `CallContext`.
nanobind::object call_as_kernel(const ops::Operator& op, const nanobind::tuple& inputs,
                                nanobind::handle out, const nanobind::dict& settings,
                                bool allows_negative_indices, bool allows_margins);

}  // namespace upsweep::python
