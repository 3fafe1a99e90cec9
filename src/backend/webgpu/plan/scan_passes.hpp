#pragma once

// How the tiles of a scan come to know their predecessors' totals; see shaders/scan/tree.wgsl.

#include <cstdint>
#include <functional>

#include "backend/webgpu/plan/scan.hpp"
#include "core/types.hpp"

namespace upsweep::plan {

/// `chains` independent sequences of `tiles` tiles, each of `segments` by `columns` threads.
struct Chains {
  std::int64_t threads;
  std::int64_t width;
  std::int64_t columns = 1;
  std::int64_t segments = 1;
  std::int64_t tiles = 1;
  std::int64_t chains = 1;
  /// No lane crosses from one tile to the next.
  bool independent = false;
  /// For scan/runs, whose one chain holds many lanes: the steps in a tile, and the position of the
  /// first in its lane.
  std::int64_t tile_steps = 0;
  std::int64_t phase = 0;

  std::int64_t groups() const { return chains * tiles; }

  // The tree's buffer holds the nodes of every chain, and then a mark for each tile.
  std::int64_t chain_nodes() const { return ceil_div(4 * tiles, 3); }
  std::int64_t node_words(const Folder& folder) const {
    return chains * chain_nodes() * (width * folder.acc_words + 1) * columns;
  }
  std::int64_t tree_bytes(const Folder& folder) const {
    return 4 * (node_words(folder) + groups());
  }
};

/// Launches the kernel that `tile_step` sets up, in as many modes as it takes.
void emit_passes(const ScanJob& job, const Chains& chains, const std::function<Step()>& tile_step);

inline bool fits_cache(const ScanJob& job) {
  return job.outer * job.length * job.inner * bytes_of(job.problem.type) <=
         job.builder.tuning.two_pass_bytes;
}

inline bool is_small(const ScanJob& job) {
  return job.outer * job.length * job.inner <= job.builder.tuning.small_elements;
}

}  // namespace upsweep::plan
