#pragma once

// What a back end is given: a validated call, with its axes merged. A sequence is the elements that
// one scan or reduction folds.

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "core/extents.hpp"
#include "core/types.hpp"
#include "ops/aggregation.hpp"
#include "ops/operator_id.hpp"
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
  indices,  ///< Or offsets.
  updates,
  output,
  final_state,
  positions,  ///< Unless a problem `writes_positions`, another has them as its output.
};

inline constexpr std::size_t role_count = 8;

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

/// Where the elements of an operand lie if it has one value for each channel, or one in all. Memory
/// holds `channels` values. Each stands for `run` elements in a row, and then they start again.
struct Broadcast {
  std::int64_t channels = 0;  ///< 0 for a dense operand.
  std::int64_t run = 1;       ///< 1 for a scalar.

  bool dense() const { return channels == 0; }
  /// In memory, of the element at that position of the whole operand.
  std::int64_t position(std::int64_t at) const { return dense() ? at : at / run % channels; }
  /// How many elements memory holds, of an operand that has `size`.
  std::int64_t stored(std::int64_t size) const { return dense() ? size : channels; }
  friend bool operator==(const Broadcast&, const Broadcast&) = default;
};

/// Where the elements of an input lie if it has gaps. In row-major order, those of this strided
/// tensor from position `first` on are the problem's.
struct StridedLayout {
  std::vector<std::int64_t> extents{};  ///< Empty for a dense input.
  Strides strides{};
  std::int64_t first = 0;

  bool dense() const { return extents.empty(); }
  friend bool operator==(const StridedLayout&, const StridedLayout&) = default;
};

/// A scan along the middle axis of [outer, length, inner]. States are [outer, inner].
/// Of equal terms, a rule that gives positions takes the one that it met last.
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
  /// All steps of a sequence have one coefficient, so those are [outer, inner].
  bool constant_coefficient = false;
  /// Of constant coefficients, and of initial states. Such a state overlaps no output.
  Broadcast coefficient_broadcast{};
  Broadcast state_broadcast{};
  /// A running minimum or maximum gives its positions too. Only for a back end that `scans_both`.
  bool with_positions = false;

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
  /// Of equal terms, a rule that gives positions takes the last and not the first.
  bool select_last = false;
  StridedLayout input_layout{};

  bool reduced(std::size_t axis) const { return (axis % 2 == 0) == first_reduced; }
  std::int64_t size() const { return sequences * length; }
  friend bool operator==(const ReduceProblem&, const ReduceProblem&) = default;
};

/// The update at position p goes to p in `data`, with its `axis` coordinate replaced by an index.
/// ScatterElements has an index for each update. ScatterND is [tuples, slice] into [rows, slice]
/// along axis 0, and has one tuple for each row of updates.
struct ScatterProblem {
  Rule rule = Rule::last;  ///< last, sum, product, min, max or mean; for bool, last, min or max.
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
  /// For messages. A ScatterElements whose index is broadcast across rows has `tuples` too.
  OperatorId op = OperatorId::scatter_elements;
  /// Such updates do not change along `axis`: either `run * channels` divides `inner()`, or
  /// `length() * inner()` divides `run`.
  Broadcast update_broadcast{};
  /// Only for a back end that `reads_repeated_indices`. `inner()` divides its `run`.
  Broadcast index_broadcast{};
  Aggregation aggregation = Aggregation::none;

  std::int64_t outer() const { return extent_product(updates, 0, axis); }
  std::int64_t length() const { return updates[axis]; }
  std::int64_t inner() const { return extent_product(updates, axis + 1, updates.rank()); }
  std::int64_t size() const { return updates.element_count(); }
  friend bool operator==(const ScatterProblem&, const ScatterProblem&) = default;
};

/// A scan or a reduction of each segment of the middle axis of [outer, length, inner], as if it
/// were alone. Offsets in `Role::indices` say where they lie. States, and a reduction's results,
/// are [outer, segments, inner]. Positions count from the start of the whole axis.
struct SegmentProblem {
  /// The problem if the axis were one segment. A reduction uses its rule, types and extents alone.
  ScanProblem whole{};
  bool reduces = false;
  std::int64_t segments = 0;
  DType offset_type = DType::int64;
  /// A segment of up to this length is folded from left to right.
  std::int64_t in_order_limit = short_sequence_limit;
  OperatorId op = OperatorId::segment_reduce;  ///< For messages.
  /// `Role::indices` holds lengths, not offsets. Only for a back end that `sums_lengths_below`.
  bool by_lengths = false;
  StridedLayout input_layout{};
  Aggregation aggregation = Aggregation::none;  ///< Or `extremum`.

  std::int64_t sequences() const { return whole.sequences() * segments; }
  /// The problem for `count` segments of one `length` that lie back to back.
  ScanProblem scan_of(std::int64_t count, std::int64_t length) const;
  ReduceProblem reduction_of(std::int64_t count, std::int64_t length) const;
  friend bool operator==(const SegmentProblem&, const SegmentProblem&) = default;
};

/// Moves each element from one set of strides to another. Only integers may change their type, and
/// a uint64 beyond the range of int64 then becomes its greatest value.
struct CopyProblem {
  /// Merges what axes it can, and orders them by their stride in the output.
  static CopyProblem of(DType type, DType output_type, const Shape& shape, const Strides& from,
                        const Strides& to);

  DType type = DType::float32;
  DType output_type = DType::float32;
  Shape extents{};  ///< Of rank 1 or more.
  Strides from{};
  Strides to{};

  friend bool operator==(const CopyProblem&, const CopyProblem&) = default;
};

using Problem =
    std::variant<ScanProblem, ReduceProblem, ScatterProblem, SegmentProblem, CopyProblem>;

/// Whether the result of a scan, reduction or scatter depends on how its terms are grouped.
template <class Family>
bool rounds(const Family& p) {
  return is_float(p.type) && traits_of(p.rule).rounds();
}

/// A copy's is `Rule::last`.
Rule rule_of(const Problem& problem);

/// Whether it has `Role::positions` as a second output.
bool writes_positions(const Problem& problem);

/// For caches of what a back end has planned.
std::size_t hash_of(const Problem& problem);

/// The type of an operand, and its size in memory. One that the problem does not have has no
/// elements.
struct OperandSize {
  DType type = DType::uint8;
  std::int64_t elements = 0;

  std::int64_t bytes() const { return elements * static_cast<std::int64_t>(size_of(type)); }
};

ByRole<OperandSize> operand_sizes(const Problem& problem);

/// For the cases of a switch that lowering never gives to that kernel, such as a minimum of states.
[[noreturn]] void fail_rule(Rule rule);

/// The error for the `value` at flat `position` in the indices or offsets of `op`, which are for an
/// axis of `extent`. The flags are as in `CallContext`.
Error index_error(OperatorId op, const Shape& index_shape, std::int64_t position,
                  std::int64_t value, std::int64_t extent, bool allows_negative = true,
                  bool allows_margins = false);

/// Throws that error, for a problem that has indices or offsets.
[[noreturn]] void fail_index(const Problem& problem, std::int64_t position, std::int64_t value);

}  // namespace upsweep::ops
