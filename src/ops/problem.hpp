#pragma once

// What a back end is given: a validated call, with its axes merged. A sequence is the elements that
// one scan or reduction folds.

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>

#include "core/extents.hpp"
#include "ops/order.hpp"
#include "ops/rules.hpp"
#include "upsweep/dtype.hpp"
#include "upsweep/error.hpp"

namespace upsweep::ops {

/// What an operand is to a kernel, whatever its port is called.
enum class Role : std::uint8_t {
  input,  ///< x, scan_input, b, data
  initial_state,
  coefficient,
  indices,
  updates,
  output,
  final_state,
};

inline constexpr std::size_t role_count = 7;

std::string_view name_of(Role role);

template <class T>
struct ByRole {
  T& operator[](Role role) { return items[static_cast<std::size_t>(role)]; }
  const T& operator[](Role role) const { return items[static_cast<std::size_t>(role)]; }

  std::array<T, role_count> items{};
};

/// Operands in host memory. `output` may equal `input` (never with `flip_output`), and
/// `final_state` may equal `initial_state`; nothing else overlaps an output.
struct HostOperands : ByRole<void*> {
  template <class T>
  T* as(Role role) const {
    return static_cast<T*>((*this)[role]);
  }
};

/// A scan along the middle axis of [outer, length, inner]. States are [outer, inner].
struct ScanProblem {
  Rule rule = Rule::sum;
  DType type = DType::float32;
  DType output_type = DType::float32;
  /// The caller asked for the bits of the plain loop, with its overflows.
  bool serial = false;
  /// Each sequence is folded from left to right: it is `serial`, or short (see order.hpp).
  bool in_order = false;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  bool exclusive = false;
  bool reverse = false;
  bool has_state = false;
  /// The result for input row t goes to row length - 1 - t.
  bool flip_output = false;

  std::int64_t sequences() const { return outer * inner; }
  std::int64_t size() const { return sequences() * length; }
  friend bool operator==(const ScanProblem&, const ScanProblem&) = default;
};

/// A reduction over extents that alternate between kept and reduced; at least one is reduced.
/// An empty input is [sequences, length]. Where grouping matters, a kept extent of 1 may lie
/// between two reduced ones, so that a batch of one is grouped as a larger batch is.
struct ReduceProblem {
  Rule rule = Rule::sum;
  DType type = DType::float32;
  DType output_type = DType::float32;
  bool serial = false;  ///< This and the next are as for a scan.
  bool in_order = false;
  Shape extents{};
  bool first_reduced = false;
  std::int64_t sequences = 1;  ///< The product of the kept extents.
  std::int64_t length = 1;     ///< The product of the reduced extents.

  bool reduced(std::size_t axis) const { return (axis % 2 == 0) == first_reduced; }
  std::int64_t size() const { return sequences * length; }
  friend bool operator==(const ReduceProblem&, const ReduceProblem&) = default;
};

/// The update at position p goes to p in `data`, with its `axis` coordinate replaced by an index.
/// ScatterElements has an index for each update. ScatterND is [tuples, slice] into [rows, slice]
/// along axis 0, and has one tuple for each row of updates.
struct ScatterProblem {
  Rule rule = Rule::last;  ///< last, sum, product, min or max; for bool, last, min or max.
  DType type = DType::float32;
  DType index_type = DType::int64;
  bool serial = false;  ///< This and the next are as for a scan.
  bool in_order = false;
  bool unique = false;
  Shape data{};
  Shape updates{};  ///< Of `data`'s rank, and no larger off the axis.
  std::size_t axis = 0;
  bool tuples = false;
  Shape tuple_extents{};  ///< The leading axes of data that a tuple indexes.
  Shape index_shape{};    ///< As the caller gave it.

  std::int64_t outer() const { return extent_product(updates, 0, axis); }
  std::int64_t length() const { return updates[axis]; }
  std::int64_t inner() const { return extent_product(updates, axis + 1, updates.rank()); }
  std::int64_t size() const { return updates.element_count(); }
  friend bool operator==(const ScatterProblem&, const ScatterProblem&) = default;
};

using Problem = std::variant<ScanProblem, ReduceProblem, ScatterProblem>;

/// For caches of what a back end has planned.
std::size_t hash_of(const Problem& problem);

/// The type and size of an operand. One that the problem does not have has no elements.
struct OperandSize {
  DType type = DType::uint8;
  std::int64_t elements = 0;

  std::int64_t bytes() const { return elements * static_cast<std::int64_t>(size_of(type)); }
};

ByRole<OperandSize> operand_sizes(const Problem& problem);

/// For the cases of a switch that lowering never gives to that kernel, such as a minimum of states.
[[noreturn]] void fail_rule(Rule rule);

/// The error for the `value` at flat `position` in the indices, on an axis of `extent`.
Error index_error(bool tuples, const Shape& index_shape, std::int64_t position, std::int64_t value,
                  std::int64_t extent);

/// Throws that error.
[[noreturn]] void fail_index(const ScatterProblem& problem, std::int64_t position,
                             std::int64_t value);

}  // namespace upsweep::ops
