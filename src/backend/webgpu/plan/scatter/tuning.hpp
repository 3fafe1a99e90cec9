#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The numbers that route scatters and size their tables and bins.
struct ScatterTuning {
  /// The longest sequence of updates that is searched for matches, which takes quadratic time.
  std::int64_t match_length = 128;
  /// Sorting costs about as much as reading the updates this many times.
  std::int64_t direct_passes = 16;

  /// Destinations in one table. Atomics on a table that fits the cache are several times faster.
  std::int64_t table_window = 1 << 21;
  /// The most windows that divide one axis, since each reads all of its updates.
  std::int64_t table_passes = 4;
  /// The most updates for a hash table. With more, it outgrows the cache, and a sort is faster.
  std::int64_t hashed_updates = 1 << 19;
  /// Updates that a thread loads before it accumulates them.
  std::int64_t accumulate_loads = 4;

  /// The destinations in a workgroup's bin, if each takes one word of its memory, and if several.
  std::int64_t bin_slots = 2048;
  std::int64_t wide_bin_slots = 1024;
  /// Bins grow to this size where they must, to hold all the rows of a slab.
  std::int64_t most_bin_bytes = 32 * KiB;
  /// One workgroup takes this many updates in the time of a dispatch that would combine chunks.
  std::int64_t unchunked_updates = 8192;
  /// The most updates in a chunk that bins filter, all of which may go to one of them.
  std::int64_t filtered_updates = 1 << 17;
  /// The most batches that such a bin should then need.
  std::int64_t filtered_batches = 40;
  /// Filtering repays reading this many indices for each update and destination.
  std::int64_t filter_reads = 3;
  /// With more updates and destinations than this, rows are faster by sorting their numbers.
  std::int64_t slab_row_elements = 1 << 23;
  /// Chunks of rows can read this many indices in the time of such a sort.
  std::int64_t chunked_index_reads = 1 << 23;

  /// The fewest updates that repay a partition, and half as many in a float sum.
  std::int64_t partition_updates = 1 << 23;
  /// The workgroup memory for a bin of a partition, unless its runs would then be too short.
  std::int64_t partition_bin_bytes = 16 * KiB;
  /// With this many slabs, no bin can get enough of the updates to hold up the device.
  std::int64_t partition_slabs = 64;

  /// Where `table_passes` windows of this size do not cover the axis, updates are binned first.
  std::int64_t bins_from = 1 << 22;
  std::int64_t bin_size = 1 << 21;
  /// The fewest updates that repay the dispatches of a window of bins.
  std::int64_t window_updates = 1 << 19;

  /// Up to this many tiles of a sort each add up the counts for themselves, to save a dispatch.
  std::int64_t few_tiles = 32;
  /// Sorted pairs, times the vectors of their rows, that one workgroup folds.
  std::int64_t fold_tasks = 2048;
  /// With up to this many rows of data for each row of updates, each of them looks for its run.
  std::int64_t gather_sparsity = 8;
  /// From this many updates, looking for whole rows, or chunking them, repays the extra dispatches.
  std::int64_t row_updates = 1 << 20;
};

inline constexpr backend::TuningKey<ScatterTuning> scatter_keys[] = {
    {"match_length", &ScatterTuning::match_length},
    {"direct_passes", &ScatterTuning::direct_passes},
    {"table_window", &ScatterTuning::table_window},
    {"table_passes", &ScatterTuning::table_passes},
    {"hashed_updates", &ScatterTuning::hashed_updates},
    {"accumulate_loads", &ScatterTuning::accumulate_loads},
    {"bin_slots", &ScatterTuning::bin_slots},
    {"wide_bin_slots", &ScatterTuning::wide_bin_slots},
    {"most_bin_bytes", &ScatterTuning::most_bin_bytes, 16 * KiB},
    {"unchunked_updates", &ScatterTuning::unchunked_updates},
    {"filtered_updates", &ScatterTuning::filtered_updates},
    {"filtered_batches", &ScatterTuning::filtered_batches},
    {"filter_reads", &ScatterTuning::filter_reads},
    {"slab_row_elements", &ScatterTuning::slab_row_elements},
    {"chunked_index_reads", &ScatterTuning::chunked_index_reads},
    {"partition_updates", &ScatterTuning::partition_updates},
    {"partition_bin_bytes", &ScatterTuning::partition_bin_bytes, 4 * KiB},
    {"partition_slabs", &ScatterTuning::partition_slabs, 0},
    {"bins_from", &ScatterTuning::bins_from},
    {"bin_size", &ScatterTuning::bin_size},
    {"window_updates", &ScatterTuning::window_updates},
    {"few_tiles", &ScatterTuning::few_tiles, 0},
    {"fold_tasks", &ScatterTuning::fold_tasks},
    {"gather_sparsity", &ScatterTuning::gather_sparsity, 0},
    {"row_updates", &ScatterTuning::row_updates},
};

}  // namespace upsweep::plan
