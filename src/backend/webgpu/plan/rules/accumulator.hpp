#pragma once

#include <cstdint>
#include <string_view>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

/// How a rule is carried out on one element type: which file of shaders/rules, and its sizes.
struct Accumulator {
  ops::RuleTraits rule;
  DType type;
  DType output_type;
  std::string_view file{};
  /// It rounds as the plain loop does, so its items must be folded in order.
  bool exact = false;
  /// It rounds, so a sequence that is folded in pieces cannot rest in the output between them.
  bool rounds = false;
  /// A float product that keeps its exponent apart from its significand, and so cannot overflow.
  bool splits_exponent = false;
  /// The rule's file has its own way to fold four items at once.
  bool has_advance4 = false;
  /// The 32-bit words of a partial result.
  std::int64_t acc_words = 1;
  /// The words of a running total. They are more than `acc_words` where it is compensated.
  std::int64_t carry_words = 1;
  /// What a mean divides by.
  std::int64_t count = 0;

  std::int64_t acc_bytes() const { return 4 * acc_words; }
  /// Only the last item counts.
  bool replaces() const { return rule.combine == ops::Combine::replace; }

  /// Adds the rule to a dispatch whose threads each work on `width` sequences.
  void apply(DispatchBuilder& dispatch, std::int64_t width, const Target& target) const;
};

/// For scans and scatters, whose integers wrap.
Accumulator wrapping_accumulator(ops::Rule rule, DType type, DType output_type, bool serial);
/// For reductions, whose integers clamp.
Accumulator reducing_accumulator(const ops::ReduceProblem& problem);

/// Where the sequences of a dispatch start or end; see shaders/common/carries.wgsl.
struct CarryRef {
  enum class Kind : std::uint8_t { nothing, elements, carries, partials };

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
