#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace upsweep::python {

/// Runs the operator of that ONNX name, into `outputs`. That may also be None, or a method that
/// makes a Tensor from a shape and a type's name. Returns its output, or
/// a tuple of them. If an operand is neither a Tensor nor an array that can be borrowed, it runs
/// nothing and returns NotImplemented.
nanobind::object call(std::string_view name, const nanobind::tuple& inputs,
                      nanobind::handle outputs, nanobind::handle device,
                      const nanobind::dict& settings);

/// The names of an operator's inputs, or of its outputs.
nanobind::list port_names(std::string_view name, bool outputs);

bool takes_integers(std::string_view name);

}  // namespace upsweep::python
