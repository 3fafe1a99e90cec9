#pragma once

// How the tiles of a scan come to know their predecessors' totals; see shaders/scan/tree.wgsl.

#include <cstdint>
#include <functional>

#include "backend/webgpu/plan/scan/scan.hpp"
#include "core/types.hpp"

namespace upsweep::plan {

/// `chains` independent chains of `tiles` tiles, each of `thread_rows` by `columns` threads.
struct Chains {
  std::int64_t threads;
  std::int64_t width;
  std::int64_t columns = 1;
  std::int64_t thread_rows = 1;
  std::int64_t tiles = 1;
  std::int64_t chains = 1;
  /// No sequence crosses from one tile to the next.
  bool independent = false;
  /// For scan/flat_tiles, whose one chain holds many sequences: the steps in a tile, and the
  /// position of the first in its sequence.
  std::int64_t tile_steps = 0;
  std::int64_t phase = 0;

  std::int64_t groups() const { return chains * tiles; }

  // The tree's buffer holds the nodes of every chain, and then a mark for each tile.
  std::int64_t chain_nodes() const { return ceil_div(4 * tiles, 3); }
  std::int64_t node_words(const Accumulator& accumulator) const {
    return chains * chain_nodes() * (width * accumulator.acc_words + 1) * columns;
  }
  std::int64_t tree_bytes(const Accumulator& accumulator) const {
    return 4 * (node_words(accumulator) + groups());
  }
};

/// Launches the kernel that `tile_dispatch` sets up, in as many modes as it takes.
void emit_passes(const ScanJob& job, const Chains& chains,
                 const std::function<DispatchBuilder()>& tile_dispatch);

inline bool fits_cache(const ScanJob& job) {
  return job.outer * job.length * job.inner * bytes_of(job.problem.type) <=
         job.builder.tuning.scan.two_pass_bytes;
}

inline bool is_small(const ScanJob& job) {
  return job.outer * job.length * job.inner <= job.builder.tuning.common.small_elements;
}

}  // namespace upsweep::plan
