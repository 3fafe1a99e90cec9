#pragma once

// Fits strided and broadcast operands to a problem, whose own are all dense. Where the input is a
// dense tensor with its axes permuted, the problem is posed on its axes in the order of memory.

#include <vector>

#include "ops/contract.hpp"

namespace upsweep::ops {

class Layout {
 public:
  explicit Layout(const Contract& call);

  /// The input's axis that is the problem's `d`th, before any are merged.
  std::size_t axis_at(std::size_t d) const { return order_.empty() ? d : order_[d]; }
  /// A LinearScan's `a` does not change along the axis.
  bool has_constant_coefficient() const { return has_constant_coefficient_; }
  /// A ScatterElements has one index for each whole row, along the first axis.
  bool has_row_indices() const { return has_row_indices_; }

  /// Gives `lowered` the strides of its outputs, and the copies that its operands need.
  void complete(Lowered& lowered) const;

 private:
  void choose_order();
  bool keeps_bits(std::span<const std::size_t> order) const;
  /// The order of the axes of an operand that has those of the input, or all but the folded ones.
  std::vector<std::size_t> order_for(const Shape& shape) const;
  Strides dense_in_order(const Shape& shape) const;
  Strides given_strides(Role role, const Shape& shape) const;
  /// Whether that operand plainly needs no copy. It spares a small call the cost of its strides.
  bool is_whole(Role role, const Shape& shape) const;
  void fit(Lowered& lowered, Role role, const Shape& shape, const Strides& given) const;

  const Contract& call_;
  std::vector<std::size_t> order_;  ///< Empty for row-major.
  bool has_constant_coefficient_ = false;
  bool has_row_indices_ = false;
};

/// The type that kernels read indices of that type as.
DType kernel_index_type(DType type);

/// The shape with extent 1 on every axis from `first` to before `last`.
Shape collapsed(const Shape& shape, std::size_t first, std::size_t last);

}  // namespace upsweep::ops
