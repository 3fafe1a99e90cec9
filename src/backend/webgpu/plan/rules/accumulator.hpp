#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

/// How a kernel groups the items of a sequence.
enum class Grouping : std::uint8_t {
  serial,    ///< The plain loop, with its overflows.
  in_order,  ///< From left to right, but right whenever the result fits.
  tree,      ///< The pairwise tree over the items' positions.
  free,      ///< In chains of any length, as a scatter's long sequences are.
};

/// How a rule is carried out on one element type: which file of shaders/rules, and its sizes.
struct Accumulator {
  ops::RuleTraits rule;
  DType type;
  DType output_type;
  Grouping grouping;
  /// The bytes of an item once it is decoded: 4 or 8.
  std::int64_t value_bytes = 4;
  std::string_view file{};
  /// It rounds as the plain loop does, so its items must be folded in order.
  bool exact = false;
  /// It rounds, so a sequence that is folded in pieces cannot rest in the output between them.
  bool rounds = false;
  /// A long float product, which keeps its exponent and an error term apart from its value.
  bool splits_exponent = false;
  /// The rule's file has a quicker way to fold in one item than to lift and combine it.
  bool has_advance = false;
  /// The 32-bit words of a partial result.
  std::int64_t acc_words = 1;
  /// The words of a running total. They are more than `acc_words` where it is compensated.
  std::int64_t carry_words = 1;
  /// What a mean divides by. With `own_count`, each thread finds that out.
  std::int64_t count = 0;
  bool own_count = false;
  /// For a rule that gives positions: that of a dispatch's first step, whether later steps have
  /// lower ones, and whether the highest wins among equal items.
  std::int64_t first_position = 0;
  bool descends = false;
  bool highest_wins = false;

  std::int64_t acc_bytes() const { return 4 * acc_words; }
  /// The WGSL type of a partial result.
  std::string acc_type() const;
  /// Its partial result holds a float sum, whose additions must be made in the one order.
  bool sums_floats() const { return file == "rules/float_sum"; }
  /// Its partial result counts its items, so that none can be added as padding.
  bool counts_items() const { return file == "rules/counted_mean"; }
  /// Only the last item counts.
  bool replaces() const { return rule.combine == ops::Combine::replace; }

  /// Adds the rule to a dispatch whose threads each work on `width` sequences.
  void apply(DispatchBuilder& dispatch, std::int64_t width, const Target& target) const;
};

Accumulator accumulator_for(const ops::ScanProblem& problem);
Accumulator accumulator_for(const ops::ReduceProblem& problem);
Accumulator accumulator_for(const ops::ScatterProblem& problem);
/// One that only moves elements, and converts them on the way.
Accumulator moving_accumulator(DType type, DType output_type);

/// Where the sequences of a dispatch start or end; see shaders/common/carries.wgsl.
struct CarryRef {
  enum class Kind : std::uint8_t { nothing, elements, carries };

  Kind kind = Kind::nothing;
  BufferRef ref{};

  CarryRef operator+(std::int64_t sequences) const { return {kind, ref + sequences}; }
};

struct CarryInOut {
  CarryRef in{};
  CarryRef out{};

  void apply(DispatchBuilder& dispatch, std::int64_t width) const;
};

}  // namespace upsweep::plan
