#pragma once

// The carries of sequences that are grouped as a tree; see shaders/common/carry_stack.wgsl.

#include <cstdint>
#include <optional>
#include <vector>

#include "backend/webgpu/plan/common/pieces.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// The stack as one piece sees it. Each level of the tree has its own place in scratch, so the
/// total that a piece pushes is never one that it reads.
struct CarryStack {
  /// Where the totals of the subtrees before the piece lie, the nearest first.
  std::vector<Row> entries;
  /// How many of those are part of the subtree that the piece completes.
  std::int64_t merges = 0;
  BufferRef pushed;

  void apply(DispatchBuilder& dispatch) const;
};

/// One for each level of a tree, and one for a sequence that is folded in order.
std::int64_t carries_per_sequence(const Folding& folding);

/// Empty unless the piece is a subtree, and holds only a part of its sequences.
std::optional<CarryStack> carry_stack_of(Builder& builder, const Accumulator& accumulator,
                                         const Folding& folding, const Piece& piece);

}  // namespace upsweep::plan
