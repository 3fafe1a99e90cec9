#pragma once

#include <array>

#include "invocation.hpp"
#include "layout.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep::ort {

/// Runs an ONNX Scan whose body is a recurrence, as one call of Scan or LinearScan. It keeps
/// nothing between runs, so several may go on at once.
class ScanKernel {
 public:
  /// The one layout that all operands of a run are brought into.
  struct Layout {
    Shape state;  ///< After a step, which may have broadcast it.
    Shape steps;  ///< That of the state, with the steps' axis put in.
    Steps order;
  };

  /// For a node that the plugin has claimed.
  ScanKernel(const Ort::ConstNode& node, const Ports& ports);

  Layout lay_out(const Invocation& invocation) const;
  /// Whether the runtime's loop over the body should run these inputs, if it is at hand.
  bool prefers_runtime(const Invocation& invocation, const Layout& layout) const;
  void run(Invocation& invocation, const Layout& layout) const;

 private:
  /// A scan input's or output's axis and direction, as the node gives them.
  struct Traversal {
    Traversal(const Ort::ConstNode& node, const std::string& side, std::size_t index);
    Steps in_rank(std::size_t rank) const;

    std::int64_t axis;
    bool reverse;
  };

  /// Where `a` or `b` comes from: a scan input, a value from outside the body, or a constant.
  struct Source {
    TensorView view(const Invocation& invocation) const;
    std::optional<Steps> steps(const TensorView& values) const;
    bool fits(const TensorView& values, const Layout& layout) const;

    std::size_t port = 0;
    std::optional<Traversal> traversal{};
    std::optional<Tensor> constant{};
  };

  std::int64_t step_count(const Invocation& invocation) const;

  const ops::Operator* op_ = nullptr;
  std::size_t initial_state_ = 0;
  std::vector<Source> scan_inputs_;
  std::vector<Source> operands_;  ///< `a` if there is one, then `b`.
  std::array<std::optional<std::size_t>, 2> outputs_;
  std::optional<Traversal> output_traversal_;
  std::optional<std::size_t> declared_rank_;  ///< Of a step of the scan output.
};

}  // namespace upsweep::ort
