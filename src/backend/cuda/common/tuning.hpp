#pragma once

// The numbers that route problems and shape kernels. None changes the bits of a scan or reduction.

#include <string>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::cuda {

/// What common/tile.hpp aims for.
struct TileTuning {
  std::int64_t threads = 256;
  /// Of the elements that one thread holds.
  std::int64_t thread_bytes = 128;
  /// Of one row of a strip of columns.
  std::int64_t strip_bytes = 128;
  /// The threads that each multiprocessor should hold, which limits their registers.
  std::int64_t resident_threads = 1024;
  /// Strips whose rows allow no wider access than this are read where they lie.
  std::int64_t direct_bytes = 4;
  /// Of the whole slabs that a block holds, where sequences are short.
  std::int64_t slab_bytes = 32 * KiB;
  /// How far ahead a scan's tiles fill the L2 cache.
  std::int64_t prefetch_bytes = 4 * MiB;
  /// The same for tiles of whole slabs.
  std::int64_t slab_prefetch_bytes = 3 * MiB;
  /// A scan's *lead*: how far ahead of the blocks that scan tiles other blocks total them.
  std::int64_t lead_bytes = 8 * MiB;
  /// With more sequences than this, a tile's predecessors are long done, and it needs no lead.
  std::int64_t lead_sequences = 256;
  /// The most that the nodes of a reduction's look-back may take.
  std::int64_t node_bytes = MiB;
  /// The most threads of a tile of several columns that does not reach their ends.
  std::int64_t column_threads = 512;
  /// Tensors up to this size are bound by latency, and get tiles that cut it.
  std::int64_t small_bytes = 16 * MiB;
};

struct ScatterTuning {
  /// Rows of updates are sorted from this width, and this many updates in all.
  std::int64_t row_width = 8;
  std::int64_t row_updates = 1 << 20;
  /// The same for an aggregation of several passes.
  std::int64_t pass_row_updates = 1 << 22;
  /// A table of all destinations is not worth it where they outnumber the updates by this factor,
  /// and also exceed `small_table`.
  std::int64_t sparse_factor = 16;
  std::int64_t small_table = 1 << 20;
  /// From this many updates, a float sum first looks whether one scale will do for all of them.
  std::int64_t range_updates = 1 << 20;
  /// The part of a table that updates go to at one time, so that it stays in the L2 cache.
  std::int64_t window_bytes = 32 * MiB;
  /// The most that a block's own table takes of shared memory.
  std::int64_t local_bytes = 32 * KiB;
  /// Up to this many updates, or destinations, each gets a thread of its own.
  std::int64_t small_updates = 1 << 18;
  /// The updates that each thread of a larger atomic scatter loads at once.
  std::int64_t atomic_items = 8;
  /// Updates are partitioned into bins from this count on.
  std::int64_t bin_updates = 1 << 21;
  /// Each bin is one block's work, so there must be enough to fill the GPU.
  std::int64_t least_bins = 256;
  /// The most that one bin's table takes of shared memory.
  std::int64_t bin_bytes = 96 * KiB;
  /// The updates that each thread holds while it partitions them.
  std::int64_t bin_items = 16;
  /// The most that the private tables of one block's threads take of shared memory.
  std::int64_t private_bytes = 96 * KiB;
  /// The blocks with private tables to aim for.
  std::int64_t private_blocks = 256;
  /// A gather takes up to this many updates, which each block checks, and its destinations look at
  /// up to this many in all.
  std::int64_t gather_updates = 1 << 13;
  std::int64_t gather_steps = 1 << 21;
  /// Positions take 64 bits from this count on.
  std::int64_t wide_offsets = std::int64_t{1} << 31;
  /// The blocks of each `Grid` on one multiprocessor.
  std::int64_t blocks = 32;
  std::int64_t wave_blocks = 4;
};

struct SegmentTuning {
  /// A thread walks each column of a segment of up to this many rows.
  std::int64_t walk_rows = 256;
  /// Narrower rows pass through shared memory, in windows of about `window_bytes`.
  std::int64_t narrow_bytes = 32;
  std::int64_t window_bytes = 16 * KiB;
  /// A window takes a segment of up to this many elements, or of up to 64 rows.
  std::int64_t window_elements = 1024;
  /// One block checks this many offsets and shares out the work, in one launch.
  std::int64_t one_block_offsets = 1024;
  /// Smaller than the dense kernels', since many long segments fill only a part of one.
  TileTuning tiles{.threads = 128};
};

struct Tuning {
  std::string variant;
  TileTuning scan;
  TileTuning reduce{.direct_bytes = 16};
  ScatterTuning scatter;
  SegmentTuning segment;
  /// Whether a kernel may be launched while the one before it is still running.
  std::int64_t overlap = 1;

  /// "reset" restores the defaults.
  void set(std::string_view key, std::string_view value);
};

}  // namespace upsweep::cuda
