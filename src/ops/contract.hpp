#pragma once

// What each operator accepts, and the types and shapes of its results. Strides play no part here.

#include "core/fail.hpp"
#include "ops/lower.hpp"

namespace upsweep::ops {

/// A valid call.
class Contract {
 public:
  /// Throws for a call that is not valid.
  Contract(const Operator& of, std::span<const OperandSpec> inputs, const Settings& given,
           std::span<const OperandSpec> outputs);

  /// An output that the caller did not give has no `shape`.
  bool has(Role role) const { return specs[role].shape != nullptr; }
  const Shape& shape(Role role) const { return *specs[role].shape; }
  DType type() const { return specs[Role::input].type; }
  bool is_scatter() const {
    return op.form == Form::scatter_elements || op.form == Form::scatter_nd;
  }
  bool has_offsets() const { return has(Role::indices) && !is_scatter(); }
  std::int64_t segments() const { return shape(Role::indices)[0] - (settings.by_lengths ? 0 : 1); }
  /// Whether a kept axis, even of extent 1, lies between two folded ones. Each then has a tree of
  /// its own.
  bool keeps_any(std::size_t first, std::size_t last) const {
    while (first < last && folded[first]) ++first;
    return first < last;
  }

  const Operator& op;
  const Settings& settings;
  const Rule rule;
  ByRole<OperandSpec> specs;
  std::size_t axis = 0;
  /// The axes of the input that a reduction folds, or a scan's one.
  AxisSet folded;
  DType output_type;
  Shape output_shape;
  /// Of a scan's states, or a scatter's updates, once they are broadcast.
  Shape other_shape;
  /// Every operand is dense, whole and of a type that kernels take.
  bool is_plain = true;

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    fail_argument("{}: {}", op.name, fmt::format(message, std::forward<Args>(args)...));
  }

  std::string_view name(Role role) const;
  void check_counts(std::size_t inputs, std::size_t outputs) const;
  void check_types();
  DType choose_output_type() const;
  void check_outputs() const;
  std::size_t checked_axis(std::int64_t given) const;
  void expect_broadcast(Role role, const Shape& expected, std::string_view reason);

  void scan();
  void reduce();
  void scatter_elements();
  void scatter_nd();
};

}  // namespace upsweep::ops
