#pragma once

#include <span>

#include "core/host_memory.hpp"
#include "graph.hpp"
#include "ops/operators.hpp"

namespace upsweep::ort {

/// One run of one node: its tensors, which stay in the runtime's memory, and the runtime's threads.
class Invocation {
 public:
  Invocation(OrtKernelContext* context, Order order) : context_(context), order_(order) {}

  /// For an optional input.
  bool has_input(std::size_t port) const;
  TensorView input(std::size_t port) const;
  /// The values of an int32 or int64 input.
  std::vector<std::int64_t> integers(std::size_t port) const;
  /// Memory that lasts as long as the invocation.
  MutableTensorView temporary(DType dtype, const Shape& shape);

  /// Runs `op` into the ports `outputs`. One with no port is computed and dropped.
  void run(const ops::Operator& op, std::span<const TensorView> inputs, ops::Settings settings,
           std::span<const std::optional<std::size_t>> outputs);

 private:
  MutableTensorView output(std::optional<std::size_t> port, DType dtype, const Shape& shape);
  TensorView copy_of(const TensorView& values);

  Ort::KernelContext context_;
  Order order_;
  std::vector<HostMemory> temporaries_;
};

}  // namespace upsweep::ort
