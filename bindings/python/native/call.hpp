#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace upsweep::python {

/// Runs the operator of that ONNX name, into `outputs`. That may also be None, or a method that
/// makes a Tensor from a shape, a type's name and strides. Returns its output, or
/// a tuple of them. If an operand is neither a Tensor nor an array that can be borrowed, it runs
/// nothing and returns NotImplemented.
nanobind::object call(std::string_view name, const nanobind::tuple& inputs,
                      nanobind::handle outputs, nanobind::handle device,
                      const nanobind::dict& settings);

/// `call_as_kernel`, by the operator's name.
nanobind::object torch_kernel(std::string_view name, const nanobind::tuple& inputs,
                              nanobind::handle out, const nanobind::dict& settings,
                              bool allows_negative_indices, bool allows_margins);

nanobind::list input_names(std::string_view name);
nanobind::list output_names(std::string_view name, const nanobind::dict& settings);

bool takes_integers(std::string_view name, const nanobind::dict& settings);

}  // namespace upsweep::python
