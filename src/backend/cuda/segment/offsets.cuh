#pragma once

// The offsets of segments. The first step checks them and the second reports a bad one, after
// which no kernel writes anything. The two also find what the others need to share out the work.
// A small call is one launch instead, in which each block checks the offsets for itself.

#include "common/block.cuh"
#include "common/index_report.cuh"

inline i64 integer_at(const void* values, i64 is_wide, i64 at) {
  return is_wide != 0 ? static_cast<const i64*>(values)[at] : static_cast<const i32*>(values)[at];
}

/// The first parameter of every kernel here. The tensor is [outer, length, inner].
struct Segments {
  i64 offset(i64 at) const { return integer_at(offsets, is_wide, at); }
  bool failed() const { return status->bad_position != 0; }
  i64 long_tiles() const { return u32(status->long_counts); }

  void* offsets;
  i64 is_wide;
  i64 count;
  i64 outer;
  i64 length;
  i64 inner;
  SegmentStatus* status;  ///< Null in a call of one launch.
};

/// What the first kernel of a call needs to find the offsets, and to check them.
struct OffsetCheck {
  /// Called by a whole block. If the call has lengths, it writes their offsets.
  template <int Threads>
  void sum_lengths(const Segments& segments) const {
    if (by_lengths == 0) return;
    const i64 share = (segments.count + Threads - 1) / Threads;
    const i64 first = threadIdx.x * share;
    const i64 end = lesser(first + share, segments.count);
    u64 total = 0;
    for (i64 at = first; at < end; ++at) total += integer_at(lengths, has_wide_lengths, at);
    total = exclusive_block_sum<Threads>(total);
    auto* offsets = static_cast<u64*>(segments.offsets);
    if (threadIdx.x == 0) offsets[0] = 0;
    for (i64 at = first; at < end; ++at)
      offsets[at + 1] = total += integer_at(lengths, has_wide_lengths, at);
    __syncthreads();
  }

  /// `before` is the offset before that one, or 0.
  bool is_bad(const Segments& segments, i64 at, i64 before, i64 value) const {
    const bool covers = (reporter.call & margins_flag) == 0;
    const i64 least = covers && at == segments.count ? segments.length : before;
    return value < least || value > (covers && at == 0 ? 0 : segments.length);
  }

  void report(const Segments& segments, u64 bad_position) const {
    reporter.report(
        bad_position, shape, [&](i64 at) { return segments.offset(at); },
        [&](i64) { return segments.length; });
  }

  /// In a call of one launch, each whole block calls it before it reads an offset. All of them
  /// write the same offsets, and come to the same answer.
  bool passes(const Segments& segments) const {
    __shared__ u64 bad_position;
    if (threadIdx.x == 0) bad_position = 0;
    sum_lengths<segment_threads>(segments);
    __syncthreads();
    for (i64 at = threadIdx.x; at <= segments.count; at += segment_threads) {
      if (is_bad(segments, at, at > 0 ? segments.offset(at - 1) : 0, segments.offset(at)))
        atomicMax(&bad_position, ~u64(at));
    }
    __syncthreads();
    if (bad_position != 0) report(segments, bad_position);
    return bad_position == 0;
  }

  i64 by_lengths;
  const void* lengths;  ///< An empty array may have no address.
  i64 has_wide_lengths;
  Reporter reporter;
  struct {
    i64 op;
    i64 rank;
    i64 extents[1];
  } shape;
};

/// One segment of one slab, from one of its columns on.
struct Part {
  Part(const Segments& all, i64 slab, i64 segment, i64 first_row, i64 rows, i64 column = 0)
      : start(first_row),
        length(rows),
        element((slab * all.length + first_row) * all.inner + column),
        sequence((slab * all.count + segment) * all.inner + column),
        channel(slab * all.inner + column) {}

  static Part of(const Segments& all, i64 slab, i64 segment, i64 column) {
    const i64 start = all.offset(segment);
    return {all, slab, segment, start, all.offset(segment + 1) - start, column};
  }

  /// For its place in [outer, segments, inner].
  static Part of(const Segments& all, i64 sequence) {
    const i64 row = sequence / all.inner;
    const i64 slab = all.outer == 1 ? 0 : row / all.count;
    return of(all, slab, row - slab * all.count, sequence - row * all.inner);
  }

  template <class Operands>
  Operands in(const Operands& whole) const {
    return whole.from(element, sequence, channel, start);
  }

  i64 start;
  i64 length;
  i64 element;   ///< Its place in [outer, length, inner],
  i64 sequence;  ///< in [outer, segments, inner],
  i64 channel;   ///< and in [outer, inner].
};

/// Segments of over `longest` rows, which are cut into tiles of `tile_steps`.
struct LongSegments {
  LongSegment* list;
  i64 capacity;
  SegmentTile* tiles;
  i64 longest;
  i64 tile_steps;
};

/// Rows and segments both cost time, so a window is a range of their weighted sum: a merge path. It
/// holds the segments that start in it.
struct Windows {
  /// Segment `at - 1` runs from `start` to `end`. If the next lies in another window, this records
  /// the end of the one window and the start of the other.
  void note(i64 at, i64 start, i64 end, bool is_last) const {
    const i64 own = (start + (at - 1) * segment_weight) >> size_bits;
    const i64 next = (end + at * segment_weight) >> size_bits;
    if (own == next && !is_last) return;
    table[own].end_segment = at;
    table[own].end_row = end - start > longest ? start : end;
    if (is_last) return;
    table[next].first_segment = at;
    table[next].first_row = end;
  }

  Window* table;  ///< It starts as zeros, and so as empty windows.
  i64 count;
  i64 size_bits;
  i64 longest;  ///< A window's rows leave out its last segment, if that is longer.
};

/// Lists the long segments in any order, which changes no result.
inline void check_each_offset(const Segments& segments, const LongSegments& long_ones,
                              const Windows& windows, const OffsetCheck& check) {
  const auto load = [&](i64 at) {
    return Vector<i64, 2>{{segments.offset(at - (at > 0)), segments.offset(at)}};
  };
  grid_stride<u64>(segments.count + 1, load, [&](i64 at, Vector<i64, 2> both) {
    const i64 before = at > 0 ? both[0] : 0;
    const i64 value = both[1];
    if (check.is_bad(segments, at, before, value)) {
      atomicMax(&segments.status->bad_position, ~u64(at));
      return;
    }
    // After a margin, the first segment may start in any window.
    if (at == 0 && windows.count > 0) windows.table[value >> windows.size_bits].first_row = value;
    if (at == 0 || before < 0 || before > value) return;
    if (windows.count > 0) windows.note(at, before, value, at == segments.count);
    if (value - before > long_ones.longest) {
      const u64 tiles = (value - before + long_ones.tile_steps - 1) / long_ones.tile_steps;
      const u64 place = atomicAdd(&segments.status->long_counts, u64{1} << 32 | tiles);
      // Only bad offsets can make more.
      if (i64(place >> 32) < long_ones.capacity) long_ones.list[place >> 32] = {at - 1, u32(place)};
    }
  });
}

/// Lists the tiles of the long segments, or else reports a bad offset.
inline void list_each_tile(const Segments& segments, const LongSegments& long_ones,
                           const OffsetCheck& check) {
  if (segments.failed()) return check.report(segments, segments.status->bad_position);
  // The fewer segments there are, the more threads share each one's tiles.
  const i64 count = i64(segments.status->long_counts >> 32);
  const i64 lanes =
      greater<i64>(warp_size, i64(gridDim.x) * scatter_threads / greater<i64>(count, 1));
  grid_stride(count * lanes, [&](i64 at) {
    const auto [segment, first_tile] = long_ones.list[at / lanes];
    const i64 start = segments.offset(segment);
    const i64 length = segments.offset(segment + 1) - start;
    for (i64 tile = at % lanes; tile * long_ones.tile_steps < length; tile += lanes)
      long_ones.tiles[first_tile + tile] = {segment, start, length, tile};
  });
}

/// With one block.
template <int Threads>
__global__ void sum_lengths(const Segments segments, const __grid_constant__ OffsetCheck check) {
  wait_for_previous_kernel();
  check.sum_lengths<Threads>(segments);
}

/// One block can check and list, and first clear their scratch and sum any lengths, which saves
/// launches.
template <bool Checks, bool Lists>
__global__ void __launch_bounds__(scatter_threads)
    read_offsets(const Segments segments, const LongSegments long_ones, const Windows windows,
                 const __grid_constant__ OffsetCheck check) {
  wait_for_previous_kernel();
  if constexpr (Checks && Lists) {
    check.sum_lengths<scatter_threads>(segments);
    if (is_first_thread()) *segments.status = {};
    grid_stride(windows.count, [&](i64 at) { windows.table[at] = {}; });
    __syncthreads();
  }
  if constexpr (Checks) check_each_offset(segments, long_ones, windows, check);
  if constexpr (Checks && Lists) __syncthreads();
  if constexpr (Lists) list_each_tile(segments, long_ones, check);
}
