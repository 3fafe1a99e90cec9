#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The numbers that route scans and shape their tiles. None changes a result's bits. "Words" are
/// the 32-bit registers that a thread's items take.
struct ScanTuning {
  /// Wider rows are read faster where they lie.
  std::int64_t contiguous_row_bytes = 28;
  /// A thread's totals, one for each column, take workgroup memory.
  std::int64_t contiguous_total_words = 16;

  /// For up to `small_elements`, and for up to half as many.
  std::int64_t small_words = 16;
  std::int64_t tiny_words = 8;
  /// Tiles of consecutive elements take `small_words` up to this size.
  std::int64_t medium_elements = 12 << 20;
  /// A product needs registers for its exponents too.
  std::int64_t product_words = 16;

  // Tiles of consecutive elements.
  std::int64_t row_words = 32;
  std::int64_t most_row_words = 72;
  std::int64_t row_threads = 256;
  /// The largest tile, which is used where it then holds a whole sequence and waits for no other.
  std::int64_t whole_row_threads = 512;
  /// Smaller tiles hide one another's barriers. They suit short sequences, and long ones from this
  /// many on, where a tile's predecessors began so long ago that it seldom waits.
  std::int64_t small_row_threads = 128;
  std::int64_t many_sequences = 256;
  std::int64_t stage_bytes_per_thread = 36;

  // Tiles of columns: a cache line across, and as tall as registers allow, to wait seldom.
  std::int64_t column_words = 32;
  std::int64_t column_threads = 512;
  std::int64_t line_columns = 32;
  /// Where rows start inside a sector of the cache, neighbouring tiles each write a part of one.
  /// So tiles are up to this wide, unless the input is small enough for the parts to meet there.
  std::int64_t unaligned_columns = 128;
  std::int64_t unaligned_bytes = 48 * MiB;
  /// From this odd number of 16-bit columns, a thread takes two.
  std::int64_t paired_columns = 9;

  /// Up to this size the second of two passes reads from cache, and beats four dispatches.
  std::int64_t two_pass_bytes = 16 * MiB;
  /// The widest radix of the tiles' tree (a power of four), and the workgroup memory for the nodes
  /// that a tile reads.
  std::int64_t radix_bits = 6;
  std::int64_t sibling_bytes = 16 * KiB;
  /// Polls before a tile gives up waiting: about a millisecond.
  std::int64_t spin_limit = 2048;
  /// How far ahead a waiting tile fills the cache, where that is known to be eight times as large.
  std::int64_t prefetch_bytes = 4 * MiB;

  /// The steps of a LinearScan that one dispatch may have to take in order. It is usually empty, so
  /// there should be few, but it must stay below a watchdog's two seconds when it is not.
  std::int64_t resume_steps = 1 << 19;
};

inline constexpr backend::TuningKey<ScanTuning> scan_keys[] = {
    {"contiguous_row_bytes", &ScanTuning::contiguous_row_bytes},
    {"contiguous_total_words", &ScanTuning::contiguous_total_words},
    {"small_words", &ScanTuning::small_words, 1, 64},
    {"tiny_words", &ScanTuning::tiny_words, 1, 64},
    {"medium_elements", &ScanTuning::medium_elements, 0},
    {"product_words", &ScanTuning::product_words, 1, 32},
    {"row_words", &ScanTuning::row_words, 1, 64},
    {"most_row_words", &ScanTuning::most_row_words},
    {"row_threads", &ScanTuning::row_threads, 32},
    {"whole_row_threads", &ScanTuning::whole_row_threads, 32},
    {"small_row_threads", &ScanTuning::small_row_threads, 32},
    {"many_sequences", &ScanTuning::many_sequences},
    {"stage_bytes_per_thread", &ScanTuning::stage_bytes_per_thread},
    {"column_words", &ScanTuning::column_words, 1, 64},
    {"column_threads", &ScanTuning::column_threads, 32},
    {"line_columns", &ScanTuning::line_columns},
    {"unaligned_columns", &ScanTuning::unaligned_columns},
    {"unaligned_bytes", &ScanTuning::unaligned_bytes, 0},
    {"paired_columns", &ScanTuning::paired_columns},
    {"two_pass_bytes", &ScanTuning::two_pass_bytes, 0},
    {"radix_bits", &ScanTuning::radix_bits, 2, 7},
    {"sibling_bytes", &ScanTuning::sibling_bytes},
    {"spin_limit", &ScanTuning::spin_limit},
    {"prefetch_bytes", &ScanTuning::prefetch_bytes, 0},
    {"resume_steps", &ScanTuning::resume_steps},
};

}  // namespace upsweep::plan
