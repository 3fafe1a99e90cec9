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
  /// Updates that a thread loads before it accumulates them.
  std::int64_t accumulate_loads = 4;

  /// The workgroup memory for a bin of a slab; a float sum takes four words a destination.
  std::int64_t slab_bin_bytes = 8 * KiB;
  std::int64_t sum_bin_bytes = 16 * KiB;
  std::int64_t most_bin_bytes = 32 * KiB;
  /// A workgroup takes as many small slabs as have this many updates between them.
  std::int64_t slab_bin_updates = 4096;
  /// The fewest slabs that fill the device, where they are taken whole and where they are sorted.
  std::int64_t whole_slabs = 256;
  std::int64_t sorted_slabs = 64;
  /// The fewest updates that repay sorting them by bin.
  std::int64_t sorted_slab_updates = 1 << 23;

  /// Where `table_passes` windows of this size do not cover the axis, updates are binned first.
  std::int64_t bins_from = 1 << 22;
  std::int64_t bin_size = 1 << 21;
  /// The fewest updates that repay the dispatches of a window of bins.
  std::int64_t window_updates = 1 << 19;

  /// Up to this many tiles of a sort each add up the counts for themselves, to save a dispatch.
  std::int64_t few_tiles = 16;
  /// Sorted pairs, times the vectors of their rows, that one workgroup folds.
  std::int64_t fold_tasks = 2048;
  /// From this many updates, looking for whole rows pays for the extra dispatches.
  std::int64_t row_updates = 1 << 20;
};

inline constexpr backend::TuningKey<ScatterTuning> scatter_keys[] = {
    {"match_length", &ScatterTuning::match_length},
    {"direct_passes", &ScatterTuning::direct_passes},
    {"table_window", &ScatterTuning::table_window},
    {"table_passes", &ScatterTuning::table_passes},
    {"accumulate_loads", &ScatterTuning::accumulate_loads},
    {"slab_bin_bytes", &ScatterTuning::slab_bin_bytes},
    {"sum_bin_bytes", &ScatterTuning::sum_bin_bytes},
    {"most_bin_bytes", &ScatterTuning::most_bin_bytes},
    {"slab_bin_updates", &ScatterTuning::slab_bin_updates},
    {"whole_slabs", &ScatterTuning::whole_slabs},
    {"sorted_slabs", &ScatterTuning::sorted_slabs},
    {"sorted_slab_updates", &ScatterTuning::sorted_slab_updates},
    {"bins_from", &ScatterTuning::bins_from},
    {"bin_size", &ScatterTuning::bin_size},
    {"window_updates", &ScatterTuning::window_updates},
    {"few_tiles", &ScatterTuning::few_tiles, 0},
    {"fold_tasks", &ScatterTuning::fold_tasks},
    {"row_updates", &ScatterTuning::row_updates},
};

}  // namespace upsweep::plan
