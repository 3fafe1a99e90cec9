#pragma once

// How a scatter is shared among workgroups that each own a bin of destinations; see
// shaders/scatter/slabs.wgsl.

#include <optional>

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

/// A bin's table has a multiple of this many slots, so that bins of similar sizes share a shader.
inline constexpr std::int64_t table_granule = 256;
/// In shaders/scatter/slabs_combine.wgsl, one workgroup loads all the chunks of a destination.
inline constexpr std::int64_t combine_threads = 256;
inline constexpr std::int64_t combine_loads = 8;

/// A bin is [slabs, rows, columns] of data, and takes `steps` of each of its sequences.
struct SlabBins {
  std::int64_t slabs = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t steps = 1;
  /// Where a slab's rows are dealt to several bins, in granules of 2^`granule_bits`.
  std::int64_t parts = 1;
  std::int64_t granule_bits = 0;
  /// Each workgroup lists the rows of updates that go to its own bin, and reads no others.
  bool filters = false;
  /// Updates come from scatter/partition.
  bool partitioned = false;
  /// Updates are folded in order, and not by atomics.
  bool masks = false;
  /// The words of workgroup memory that a destination takes.
  std::int64_t planes = 1;
  std::int64_t threads = 256;
  /// In a batch, a thread reads one column of `loads` rows of updates, `pass_rows` apart.
  std::int64_t loads = 1;
  std::int64_t pass_rows = 1;

  std::int64_t size() const { return slabs * rows * columns; }
  std::int64_t batch_rows() const { return pass_rows * loads; }
};

/// The planes of shaders/scatter/slabs_atomics.wgsl.
inline std::int64_t atomic_planes(const ScatterJob& job) { return job.accumulator.rounds ? 3 : 1; }

/// Bins that read their updates where they lie, if such can solve the scatter.
std::optional<SlabBins> slab_bins(const ScatterJob& job);

/// For dispatches that read up to `updates`, in whole slabs if they are that small. Each piece of
/// updates launches all the bins of its window, so a window has no more slabs than that.
Capacity capacity_of(const ScatterJob& job, std::int64_t updates);

/// Completes a dispatch of scatter/slabs, which writes `tile.carry` in vectors that divide
/// `aligned`, or else a chunk's totals.
DispatchBuilder& with_bins(DispatchBuilder& dispatch, const ScatterTile& tile, const SlabBins& bins,
                           std::int64_t aligned, bool chunked);

/// A tile as [slabs, steps, columns].
struct SlabBox {
  explicit SlabBox(const ScatterTile& of);
  /// Adds what shaders/scatter/slabs_box.wgsl says of the box.
  DispatchBuilder& apply(DispatchBuilder& dispatch) const;

  const ScatterTile& tile;
  Range slabs{0, 1};
  Range columns{0, 1};
  Range window_slabs{0, 1};
  Range window_columns{0, 1};
};

}  // namespace upsweep::plan
