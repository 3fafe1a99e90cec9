#pragma once

#include <vector>

#include "backend/cpu/reduce/call.hpp"

namespace upsweep::cpu {

/// A stage's workspace has this many buffers, and then the levels of its tree.
inline constexpr int stage_buffers = 3 * simd::ReduceKernels::most_planes;

/// The trees over one run of reduced axes. Its input is the totals of the stage before, if there is
/// one. Where its slabs are cut into chunks, its totals are [count, chunks, inner].
struct Stage : ReduceSlabs {
  Stage(const ReduceSlabs& slabs, std::string_view forced);

  std::int64_t chunks() const { return ceil_div(length, chunk_rows); }
  std::int64_t totals() const { return count * chunks() * inner; }

  const ReduceVariant* variant;
  std::int64_t chunk_rows;  ///< A power of two, or all.
  std::int64_t strip;
  std::int64_t tile_rows;
  std::int64_t group;  ///< Whole slabs in a tile, or 0.
};

/// Stages that run inside one another, in cache. A task gives some of the last one's totals.
struct TreePass {
  std::vector<Stage> stages;
  std::int64_t totals_a_task = 1;

  std::int64_t totals() const { return stages.back().totals(); }
  std::int64_t tasks() const { return ceil_div(totals(), totals_a_task); }
};

/// One pass, or two where the results are too few to share out. The first then leaves the totals of
/// subtrees in scratch.
struct TreePlan {
  TreePlan(const Context& context, const ReduceSetup& setup);

  const ReduceVariant& variant() const { return *first.stages.front().variant; }
  bool has_second() const { return !second.stages.empty(); }
  /// Of one plane in scratch.
  std::int64_t plane_bytes() const;

  TreePass first;
  TreePass second;
};

}  // namespace upsweep::cpu
