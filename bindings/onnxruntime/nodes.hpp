#pragma once

// The nodes that are one of Upsweep's operators as they stand.

#include "invocation.hpp"

namespace upsweep::ort {

/// Upsweep's operators that are also ONNX's.
const std::vector<const ops::Operator*>& onnx_operators();
/// Null if none of those has that name.
const ops::Operator* find_operator(std::string_view name);

/// Nothing if the node has a `reduction` that Upsweep lacks.
std::optional<Reduction> reduction_of(const Ort::ConstNode& node);

/// Runs a node of any operator but Scan. It keeps nothing between runs, so several may go on at
/// once.
class OperatorKernel {
 public:
  explicit OperatorKernel(const Ort::ConstKernelInfo& node);

  void run(Invocation& invocation) const;

 private:
  const ops::Operator* op_;
  ops::Settings settings_;
};

}  // namespace upsweep::ort
