#pragma once

// All that the planner knows of a device.

#include <cstdint>
#include <string>
#include <string_view>

#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The defaults are WebGPU's.
struct Limits {
  std::int64_t binding_bytes = 128 * MiB;
  std::int64_t workgroup_bytes = 16 * KiB;
  std::int64_t workgroup_threads = 256;
  std::int64_t grid_width = 65535;
};

/// What a probe of the device has shown. Where it has not, shaders use integers instead.
struct Arithmetic {
  bool rounds_to_even = false;
  bool fuses = false;
  bool converts_halves = false;
};

/// The numbers that route problems and shape kernels, chosen by measurement on an H100.
struct Tuning {
  /// Forces a variant by name.
  std::string variant{};

  // Stages are small because drivers hold workgroup memory to about 48 KiB a core.
  std::int64_t short_threads = 256;
  std::int64_t short_stage_bytes = 12 * KiB;
  std::int64_t tile_stage_bytes = 12 * KiB;
  /// Stagefuls for each workgroup, so that fetching one overlaps folding another.
  std::int64_t short_batches = 8;
  /// A stage holds too few longer sequences to keep the threads of a reduction busy.
  std::int64_t staged_length = 32;

  // Runs, and each thread's vectors and bytes of workgroup memory. Eight vectors let a power of two
  // of rows fill a tile. Tiles that wait for one another must keep as much data in flight as a
  // core's registers hold: three tiles of a light rule, or two of one with wide totals.
  std::int64_t flat_vectors = 8;
  /// For whole sequences of 16-bit floats or of products, which compile and run faster so.
  std::int64_t light_vectors = 4;
  std::int64_t shared_bytes_per_thread = 44;
  std::int64_t waiting_threads = 384;
  std::int64_t waiting_vectors = 9;
  std::int64_t small_element_vectors = 6;  ///< Unpacking takes registers too.
  std::int64_t heavy_threads = 256;
  std::int64_t heavy_vectors = 18;
  std::int64_t heavy_shared_bytes = 88;
  /// Runs whose totals one thread combines. Odd, to avoid bank conflicts.
  std::int64_t rake = 5;
  /// How full a tile of whole sequences must be to beat a full one that waits.
  std::int64_t whole_sequences_percent = 75;
  /// Wider rows are read faster in strips, and more columns need too many registers.
  std::int64_t flat_row_bytes = 40;
  std::int64_t flat_columns = 17;
  /// How far ahead a waiting tile fills the cache. It would read twice where the cache is small.
  std::int64_t prefetch_bytes = 0;

  // SharedOperands scan tiles. An odd share avoids bank conflicts, and 33 lets a power of two of
  // rows fill a tile. Small problems take a small share, to reach more of the device.
  std::int64_t tile_threads = 256;
  std::int64_t tile_items = 33;
  std::int64_t small_items = 9;
  std::int64_t small_elements = 1 << 19;
  /// A row that fills a 32-byte sector is read faster where it lies.
  std::int64_t staged_row_bytes = 31;
  /// The widest rows of short sequences that are staged. From here on, one fills a cache line.
  std::int64_t narrow_columns = 31;

  // Strips of wide columns: a cache line across, and as tall as registers allow, to wait seldom.
  std::int64_t strip_threads = 512;
  std::int64_t strip_words = 32;
  std::int64_t strip_columns = 32;
  std::int64_t strip_vector_bytes = 4;
  /// From this odd number of 16-bit columns, threads take two; their skewed rows cost registers.
  std::int64_t paired_columns = 9;
  std::int64_t paired_rows = 24;
  /// With this many threads, sequences alone fill the device and need no tiles.
  std::int64_t walk_threads = 1 << 17;

  /// Up to this size the second of two passes reads from cache, and beats four dispatches.
  std::int64_t two_pass_bytes = 8 * MiB;
  /// Three levels of 64 cover any buffer, and a tile polls all levels at once.
  std::int64_t radix_bits = 6;
  /// Polls before a tile gives up waiting: about a millisecond.
  std::int64_t spin_limit = 2048;

  // Reductions: the bytes that a thread folds before it shares, unless the device would idle.
  std::int64_t reduce_threads = 256;
  std::int64_t reduce_thread_bytes = 1024;
  std::int64_t reduce_fill = 1 << 18;
  std::int64_t reduce_columns = 32;
  std::int64_t reduce_loads = 4;
  /// Sequences for each thread where a partial result is four words; more would cost occupancy.
  std::int64_t reduce_width = 2;

  /// The longest narrow sequences of small elements that are read one by one, and not staged.
  std::int64_t gathered_length = 8;

  /// The longest sequence that a scatter searches for matches, which takes quadratic time.
  std::int64_t match_length = 128;
  /// Destinations tallied at once. Atomics on a table that fits the cache are several times faster.
  std::int64_t table_window = 1 << 21;
  std::int64_t table_passes = 4;
  std::int64_t accumulate_loads = 4;
  /// The workgroup memory for a bin of a slab; a float sum takes four words a destination.
  std::int64_t slab_bin_bytes = 8 * KiB;
  std::int64_t sum_bin_bytes = 16 * KiB;
  std::int64_t most_bin_bytes = 32 * KiB;
  /// The updates for which a workgroup takes several small slabs.
  std::int64_t slab_bin_updates = 4096;
  /// The fewest slabs that fill the device, where they are taken whole and where they are sorted.
  std::int64_t whole_slabs = 256;
  std::int64_t sorted_slabs = 64;
  /// The fewest updates that repay the sort.
  std::int64_t sorted_slab_updates = 1 << 23;
  /// Where `table_passes` windows of this size do not cover the axis, updates are binned first.
  std::int64_t bins_from = 1 << 22;
  std::int64_t bin_size = 1 << 21;
  /// The fewest updates that repay the dispatches of a window of bins.
  std::int64_t window_updates = 1 << 19;
  /// Sorting costs about as much as reading the updates this many times.
  std::int64_t direct_passes = 16;
  /// Up to this many tiles of a sort each add up the counts for themselves, to save a dispatch.
  std::int64_t few_tiles = 16;
  /// Tasks for a workgroup that folds sorted runs.
  std::int64_t fold_tasks = 2048;
  /// From this many updates, looking for whole rows pays for the extra dispatches.
  std::int64_t row_updates = 1 << 20;
  /// Workgroups of the kernels that stride over their input: about one full device.
  std::int64_t resident_groups = 1056;

  /// Steps that one thread takes in order in one dispatch. A few milliseconds stay far below any
  /// watchdog, and below the 65,535 loop iterations that lavapipe allows.
  std::int64_t serial_steps = 1 << 16;

  /// For tests: every so-many tiles never mark their totals ready.
  std::int64_t withhold = 0;
};

struct Target {
  Limits limits{};
  Arithmetic arithmetic{};
  bool subgroups = false;
  Tuning tuning{};

  /// Adjusts the tuning to what is known of a GPU, by its PCI numbers.
  void fit_to(std::uint32_t vendor, std::uint32_t device);

  /// The size of the buffers that a tensor is split into. Every position in one fits 30 bits.
  std::int64_t chunk_bytes() const;
  /// Sets a tuning number by its name, or lowers a limit, or withdraws trust in some arithmetic.
  void set(std::string_view key, std::string_view value);
};

}  // namespace upsweep::plan
