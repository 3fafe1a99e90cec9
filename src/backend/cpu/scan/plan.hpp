#pragma once

#include "backend/cpu/context.hpp"
#include "backend/cpu/levels.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {

/// A task's workspace has this many buffers, and then the levels of two trees.
inline constexpr int scan_buffers = 7;
inline constexpr std::int64_t scan_tree_bytes = Workspace::bytes_from(scan_buffers) / 128 * 64;

/// A slab is one [length, inner] of the input. A job is a strip of a slab's columns.
struct ScanLayout {
  ScanLayout(const Context& context, const ops::ScanProblem& problem);

  std::int64_t slab() const { return p.length * p.inner; }
  std::int64_t traffic() const { return 2 * p.size() * bytes_of(p.type); }
  std::int64_t jobs() const { return p.outer * strips; }

  /// Into even strips, whose width is `most` or less before it is rounded up.
  void cut_strips(std::int64_t most);

  ops::ScanProblem p;
  const simd::ScanKernels& kernels;
  std::int64_t strip = 1;  ///< Columns in a job.
  std::int64_t strips = 1;
  std::int64_t narrowest;  ///< The least strip that is worth a thread.
  bool worth_chaining;
  std::int64_t tile;        ///< Elements.
  std::int64_t tile_rows;   ///< A power of two wherever a tree may run, as is the next.
  std::int64_t block_rows;  ///< A task's rows, where several share a job.
};

struct ScanMethod {
  bool transposed = false;
  bool packed = false;
  bool chained = false;
};

struct ScanPlan : ScanLayout {
  ScanPlan(const Context& context, const ops::ScanProblem& problem);

  std::int64_t blocks() const { return ceil_div(p.length, block_rows); }
  /// What a chain keeps for each job: its initial states, and a level of the tree for each block.
  std::int64_t chain_bytes() const {
    return plane_margin + (2 + blocks() * kernels.planes) * plane_bytes(kernels, strip);
  }

  const Variant<ScanLayout, ScanMethod>& variant;
  bool by_tree;
  std::int64_t tile_slabs = 1;  ///< More where they are short.
  std::int64_t jobs_a_task = 1;

 private:
  void share_columns(std::int64_t threads);
};

}  // namespace upsweep::cpu
