#pragma once

// What the planner and the kernels must agree on. Both compilers read this file, and NVRTC has no
// standard headers. Every member of a kernel's parameter is 8 bytes wide, so none is padded.

namespace upsweep::cuda {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

inline constexpr int warp_size = 32;
inline constexpr int max_rank = 32;

// As in ops/order.hpp, which rules/names.cpp checks.
inline constexpr float overflow_scale = 0x1p-64F;
inline constexpr float least_scaled_term = 0x1p-39F;
template <class Float>
inline constexpr Float affine_input_limit = Float(sizeof(Float) == 8 ? 0x1p960 : 0x1p64);

// Scans and reductions

inline constexpr int leaf_size = 8;

/// A tensor [outer, length, inner], and the tiles that cover it.
struct Extents {
  i64 outer;
  i64 length;
  i64 inner;
  i64 tiles;   ///< Along the length.
  i64 strips;  ///< Along inner.
  i64 across;  ///< Along outer and inner together.
};

/// How a tile gets from global memory to its threads: see common/stage.cuh.
enum class Staging : u8 { rows, span, none };

/// The bytes from one chunk of a tile to the next in shared memory. They put what a warp reads from
/// neighbouring chunks in neighbouring banks.
constexpr int chunk_pitch(int element_bytes, int items, int columns) {
  const int bytes = items * columns * element_bytes;
  if (columns == 1) {
    const int read = bytes < 4 ? 4 : bytes < 16 ? bytes : 16;
    return ((bytes + read - 1) / read | 1) * read;
  }
  const int vectors = (bytes + 15) / 16;
  const int vectors_in_row = (columns * element_bytes + 15) / 16;
  return 16 * (vectors + ((vectors_in_row - vectors) & 7));
}

/// Of shared memory. A span may start up to 15 bytes late.
constexpr int stage_bytes(Staging staging, int chunks, int pitch) {
  if (staging == Staging::none) return 0;
  return (chunks * pitch + 15) / 16 * 16 + (staging == Staging::span ? 16 : 0);
}

/// The threads of a block that holds short sequences whole, or that walks down columns.
inline constexpr int loop_threads = 256;

inline constexpr int scan_reverse = 1;
inline constexpr int scan_flip_output = 2;
inline constexpr int scan_exclusive = 4;
inline constexpr int scan_has_state = 8;
inline constexpr int scan_constant_coefficient = 16;
/// The initial states or the constant coefficients have a `Broadcast`.
inline constexpr int scan_broadcast = 32;

/// The axes of one kind, kept or reduced, of a reduction over several runs of axes.
struct StridedAxes {
  i64 count;  ///< The product of the extents.
  i64 rank;
  i64 extents[max_rank / 2];
  i64 strides[max_rank / 2];
};

// Scatters

/// As the `TupleSize` of ScatterElements, which has one index for each update.
inline constexpr int no_tuples = -1;

// The `Flags` of an `Indexing`.
inline constexpr int scatter_broadcast_updates = 1;
inline constexpr int scatter_broadcast_indices = 2;
inline constexpr int scatter_has_factor = 4;
inline constexpr int scatter_has_no_data = 8;

/// Where the indices are checked, for a kernel that changes the output as it reads them.
enum class Check : i64 {  // NOLINT(performance-enum-size): it is a kernel's parameter.
  meanwhile,              ///< By that kernel, and a later one reports what it found.
  earlier,                ///< By the kernel before it.
  alone,  ///< By each block, before it starts. The scatter then needs no other launch.
};

/// What the kernels of one scatter tell each other. It starts as zeros.
struct ScatterStatus {
  u64 bad_position;  ///< The complement of the first bad index's position, so that 0 means none.
  u32 mixed_rows;    ///< Some row of indices holds two different values.
  /// Of the updates that are not zero: the greatest exponent field, and the least one's complement.
  u32 exponent_range[2];
};

/// What the message about a bad index needs to know of its call.
struct IndexShape {
  i64 op;  ///< An `ops::OperatorId`.
  i64 rank;
  i64 extents[max_rank];
};

/// A bad index, in host memory that the device can write. It is complete in itself, since a graph
/// may be replayed long after the host has forgotten the call.
struct IndexReport {
  u64 call;  ///< Written last. 0 while the report is empty.
  i64 position;
  i64 value;
  i64 extent;
  IndexShape shape;
};

inline constexpr int index_report_count = 64;

// A call's number has these flags in its high bits. `CallContext` says what they mean.
inline constexpr u64 stop_flag = u64{1} << 63;
inline constexpr u64 no_negatives_flag = u64{1} << 62;
inline constexpr u64 margins_flag = u64{1} << 61;

/// A run of equal keys is totalled in blocks of this many, those totals likewise, and so on.
inline constexpr int run_radix_bits = 5;
inline constexpr int run_radix = 1 << run_radix_bits;

inline constexpr int scatter_threads = 256;
/// The positions that each thread of a grid-stride loop loads before it uses the first.
inline constexpr int scatter_items = 4;

/// The destinations that a block of the atomic route keeps in shared memory.
inline constexpr int atomic_cache_size = 1024;

/// The threads of a block that fills or empties bins, and such blocks on a multiprocessor.
inline constexpr int bin_threads = 512;
inline constexpr int bin_blocks = 2;
inline constexpr int most_bin_bits = 11;

// Segments

/// What the kernels of one call tell each other. It starts as zeros.
struct SegmentStatus {
  u64 bad_position;  ///< As in `ScatterStatus`.
  /// The long segments in the high half, and their tiles in the low. One atomic reserves both.
  u64 long_counts;
  u64 tickets;  ///< That blocks have taken, each for one tile.
};

struct LongSegment {
  i64 number;
  i64 first_tile;
};

struct SegmentTile {
  i64 segment;
  i64 start;
  i64 length;
  i64 index;  ///< Of the tile, in its segment.
};

/// The short segments that one block takes, and their rows.
struct alignas(16) Window {
  i64 first_segment;
  i64 end_segment;
  i64 first_row;
  i64 end_row;
};

/// One block sums fewer lengths than this in less time than a scan's launches take.
inline constexpr int one_block_lengths = 4096;
/// A segment takes as much of a window as this many rows do.
inline constexpr int segment_weight = 4;
/// The threads of a block that takes short segments.
inline constexpr int segment_threads = 128;
/// The tree of a segment that one thread walks has fewer levels than this.
inline constexpr int segment_levels = 10;
/// A stage is permuted within blocks of this many bytes.
inline constexpr int segment_stage_granule = 128;

// The sort

inline constexpr int max_digit_bits = 9;
inline constexpr int sort_threads = 1 << max_digit_bits;
constexpr int sort_items(int offset_bytes) { return 32 / offset_bytes; }

}  // namespace upsweep::cuda
