#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "ops/operators.hpp"

namespace upsweep::python {

/// By its ONNX name.
const ops::Operator& find_operator(std::string_view name);

/// Runs the operator of that ONNX name, into `outputs`. That may also be None, or a method that
/// makes a Tensor from a shape, a type's name and strides. Returns its output, or
/// a tuple of them. If an operand is neither a Tensor nor an array that can be borrowed, it runs
/// nothing and returns NotImplemented.
nanobind::object call(std::string_view name, const nanobind::tuple& inputs,
                      nanobind::handle outputs, nanobind::handle device,
                      const nanobind::dict& settings);

nanobind::list input_names(std::string_view name);
nanobind::list output_names(std::string_view name, const nanobind::dict& settings);

bool takes_integers(std::string_view name, const nanobind::dict& settings);

}  // namespace upsweep::python
