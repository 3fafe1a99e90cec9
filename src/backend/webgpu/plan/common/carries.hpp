#pragma once

// What scans and reductions share in passing sequences from one piece to the next.

#include <algorithm>
#include <limits>

#include "backend/webgpu/plan/common/pieces.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"
#include "core/types.hpp"

namespace upsweep::plan {

inline Layout layout_of(const Builder& builder, ops::Role role, Strides strides,
                        std::int64_t offset = 0) {
  return {std::move(strides), builder.chunk_elements(role), offset};
}

inline std::int64_t most_steps(const Builder& builder, const Accumulator& accumulator) {
  return accumulator.exact ? builder.tuning.common.serial_steps
                           : std::numeric_limits<std::int64_t>::max();
}

/// How many sequences may be under way, with `carries` each, in 1% of a large input's size.
inline std::int64_t most_carries(const Builder& builder, const Accumulator& accumulator,
                                 std::int64_t carries) {
  const std::int64_t bytes = std::max(MiB / 4, builder.size(ops::Role::input).bytes() / 100);
  const std::int64_t room = std::min(bytes, builder.target.chunk_bytes());
  return std::max<std::int64_t>(1, room / (16 * carries * accumulator.carry_words)) * 4;
}

/// For sequences that are folded in order, and so need one carry each.
inline CarryRef carries_of(Builder& builder, const Accumulator& accumulator, const Piece& piece) {
  return {CarryRef::Kind::carries,
          builder.scratch("carries", piece.carry + piece.sequences, 4 * accumulator.carry_words) +
              piece.carry};
}

/// Sequences of one element are all alike, so the padding after a tensor can round them to whole
/// vectors.
inline std::int64_t padded_sequences(const Builder& builder, std::int64_t sequences) {
  return round_up(
      sequences,
      std::min<std::int64_t>(4, buffer_granule / bytes_of(builder.size(ops::Role::output).type)));
}

inline const Piece& largest(const std::vector<Piece>& pieces) {
  return *std::ranges::max_element(pieces, {}, [](const Piece& p) { return volume(p.box); });
}

}  // namespace upsweep::plan
