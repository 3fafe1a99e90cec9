#pragma once

#include <algorithm>

#include "backend/cuda/common/tile.hpp"

namespace upsweep::cuda {

/// The trees of common/look_back.cuh, above the tiles of all sequences.
struct LookBack {
  LookBack(const Tile& tile, std::int64_t total_bytes) {
    const std::int64_t radix = std::min<std::int64_t>(tile.chunks, warp_size);
    const std::int64_t tiles = tile.tiles();
    for (std::int64_t span = 1; span < tiles; span *= radix, ++levels) nodes += tiles / span;
    // Each word of a total has a flag as wide as itself.
    bytes = tile.layout.outer * tile.layout.inner * nodes * 2 * total_bytes;
  }
  LookBack() = default;

  /// As `Nodes` in look_back.cuh.
  Arguments reserve(Builder& builder) const {
    return {Base::nodes, nodes, levels > 0 ? builder.look_back_epoch(bytes) : Word()};
  }

  std::int64_t levels = 0;
  std::int64_t nodes = 0;  ///< Of one sequence.
  std::int64_t bytes = 0;
};

}  // namespace upsweep::cuda
