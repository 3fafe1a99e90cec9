#pragma once

// What scans and reductions share in passing lanes from one piece to the next.

#include <algorithm>
#include <limits>

#include "backend/webgpu/plan/pieces.hpp"
#include "backend/webgpu/plan/rules.hpp"
#include "core/types.hpp"

namespace upsweep::plan {

inline Layout layout_of(const Builder& builder, ops::Role role, Strides strides,
                        std::int64_t offset = 0) {
  return {std::move(strides), builder.chunk_elements(role), offset};
}

inline std::int64_t most_steps(const Builder& builder, const Folder& folder) {
  return folder.exact ? builder.tuning.serial_steps : std::numeric_limits<std::int64_t>::max();
}

/// Keeps carries to 0.5% of a large input.
inline std::int64_t most_carries(const Builder& builder, const Folder& folder) {
  const std::int64_t bytes = std::max(MiB / 4, builder.size(ops::Role::input).bytes() / 200);
  return std::min(bytes, builder.target.chunk_bytes()) / (16 * folder.carry_words) * 4;
}

inline End carries_of(Builder& builder, const Folder& folder, const Piece& piece,
                      std::string_view name = "carries") {
  return {End::Kind::carries,
          builder.scratch(name, piece.carry + piece.lanes, 4 * folder.carry_words) + piece.carry};
}

/// Lanes of one element are all alike, so the padding after a tensor can round them to whole packs.
inline std::int64_t padded_lanes(const Builder& builder, std::int64_t lanes) {
  return round_up(lanes, std::min<std::int64_t>(
                             4, buffer_granule / bytes_of(builder.size(ops::Role::output).type)));
}

inline const Piece& largest(const std::vector<Piece>& pieces) {
  return *std::ranges::max_element(pieces, {}, [](const Piece& p) { return volume(p.box); });
}

}  // namespace upsweep::plan
