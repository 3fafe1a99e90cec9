#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The numbers that route scans and shape their tiles.
struct ScanTuning {
  std::int64_t tile_threads = 256;

  // Flat tiles: each thread's 16-byte vectors, and its bytes of workgroup memory. Eight vectors let
  // a power of two of rows fill a tile. Tiles that wait for one another must keep as much data in
  // flight as a core's registers hold: three tiles of a light rule, or two of one with wide totals.
  std::int64_t flat_vectors = 8;
  /// For whole sequences of 16-bit floats or of products, which compile and run faster with fewer.
  std::int64_t light_vectors = 4;
  std::int64_t shared_bytes_per_thread = 44;
  std::int64_t waiting_threads = 384;
  std::int64_t waiting_vectors = 9;
  std::int64_t small_element_vectors = 6;  ///< Unpacking takes registers too.
  std::int64_t heavy_threads = 256;
  std::int64_t heavy_vectors = 18;
  std::int64_t heavy_shared_bytes = 88;
  /// The threads whose totals one raking thread combines. It is odd, to avoid bank conflicts.
  std::int64_t rake = 5;
  /// How full a tile of whole sequences must be to beat a full one that waits.
  std::int64_t whole_sequences_percent = 75;
  /// Wider rows are read faster in strips, and more columns need too many registers.
  std::int64_t flat_row_bytes = 40;
  std::int64_t flat_columns = 17;
  /// How far ahead a waiting tile fills the cache, where that is known to be eight times as large.
  std::int64_t prefetch_bytes = 4 * MiB;

  // Staged tiles. An odd number of items per thread avoids bank conflicts, and 33 lets a power of
  // two of rows fill a tile.
  std::int64_t tile_stage_bytes = 12 * KiB;
  std::int64_t tile_items = 33;
  std::int64_t small_items = 9;
  /// A row that fills a 32-byte sector is read faster where it lies.
  std::int64_t staged_row_bytes = 31;

  // Strips of wide columns: a cache line across, and as tall as registers allow, to wait seldom.
  std::int64_t strip_threads = 512;
  std::int64_t strip_words = 32;
  std::int64_t strip_columns = 32;
  std::int64_t strip_vector_bytes = 4;
  /// From this odd number of 16-bit columns, threads take two; their skewed rows cost registers.
  std::int64_t paired_columns = 9;
  std::int64_t paired_rows = 24;

  /// Up to this size the second of two passes reads from cache, and beats four dispatches.
  std::int64_t two_pass_bytes = 8 * MiB;
  /// Three levels of 64 cover any buffer, and a tile polls all levels at once.
  std::int64_t radix_bits = 6;
  /// Polls before a tile gives up waiting: about a millisecond.
  std::int64_t spin_limit = 2048;
};

inline constexpr backend::TuningKey<ScanTuning> scan_keys[] = {
    {"tile_threads", &ScanTuning::tile_threads},
    {"flat_vectors", &ScanTuning::flat_vectors},
    {"light_vectors", &ScanTuning::light_vectors},
    {"shared_bytes_per_thread", &ScanTuning::shared_bytes_per_thread},
    {"waiting_threads", &ScanTuning::waiting_threads},
    {"waiting_vectors", &ScanTuning::waiting_vectors},
    {"small_element_vectors", &ScanTuning::small_element_vectors},
    {"heavy_threads", &ScanTuning::heavy_threads},
    {"heavy_vectors", &ScanTuning::heavy_vectors},
    {"heavy_shared_bytes", &ScanTuning::heavy_shared_bytes},
    {"rake", &ScanTuning::rake},
    {"whole_sequences_percent", &ScanTuning::whole_sequences_percent},
    {"flat_row_bytes", &ScanTuning::flat_row_bytes},
    {"flat_columns", &ScanTuning::flat_columns},
    {"prefetch_bytes", &ScanTuning::prefetch_bytes, 0},
    {"tile_stage_bytes", &ScanTuning::tile_stage_bytes},
    {"tile_items", &ScanTuning::tile_items},
    {"small_items", &ScanTuning::small_items},
    {"staged_row_bytes", &ScanTuning::staged_row_bytes},
    {"strip_threads", &ScanTuning::strip_threads},
    {"strip_words", &ScanTuning::strip_words},
    {"strip_columns", &ScanTuning::strip_columns},
    {"strip_vector_bytes", &ScanTuning::strip_vector_bytes},
    {"paired_columns", &ScanTuning::paired_columns},
    {"paired_rows", &ScanTuning::paired_rows},
    {"two_pass_bytes", &ScanTuning::two_pass_bytes, 0},
    {"radix_bits", &ScanTuning::radix_bits, 2},
    {"spin_limit", &ScanTuning::spin_limit},
};

}  // namespace upsweep::plan
