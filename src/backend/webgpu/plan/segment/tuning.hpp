#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"

namespace upsweep::plan {

/// The numbers that shape the kernels for segments. None changes a result's bits.
struct SegmentTuning {
  /// The rows that a thread holds of a long segment, and the most such chunks in a tile.
  std::int64_t chunk_rows = 32;
  std::int64_t tile_chunks = 16;
  /// The blocks that a thread of the up-sweep joins.
  std::int64_t up_sweep_blocks = 32;
  /// The most slots that share one binary search.
  std::int64_t slots_a_thread = 16;

  /// The widest row whose results leave through workgroup memory, the bytes of that memory for each
  /// thread, and the most rows that its walk then has in flight.
  std::int64_t staged_row_bytes = 28;
  std::int64_t segment_stage_bytes = 32;
  std::int64_t narrow_walk_rows = 16;
};

inline constexpr backend::TuningKey<SegmentTuning> segment_keys[] = {
    {"chunk_rows", &SegmentTuning::chunk_rows, 8, 64},
    {"tile_chunks", &SegmentTuning::tile_chunks},
    {"up_sweep_blocks", &SegmentTuning::up_sweep_blocks, 2, 64},
    {"slots_a_thread", &SegmentTuning::slots_a_thread},
    {"staged_row_bytes", &SegmentTuning::staged_row_bytes, 0},
    {"segment_stage_bytes", &SegmentTuning::segment_stage_bytes, 8, 64},
    {"narrow_walk_rows", &SegmentTuning::narrow_walk_rows, 4, 64},
};

}  // namespace upsweep::plan
