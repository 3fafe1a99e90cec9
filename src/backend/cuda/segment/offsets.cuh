#pragma once

// The offsets of segments. The first step checks them and the second reports a bad one, after
// which no kernel writes anything. The two also find what the others need to share out the work.

#include "common/index_report.cuh"

/// The first parameter of every kernel here. The tensor is [outer, length, inner].
struct Segments {
  i64 offset(i64 at) const {
    return is_wide != 0 ? static_cast<const i64*>(offsets)[at]
                        : static_cast<const i32*>(offsets)[at];
  }
  bool failed() const { return status->bad_position != 0; }
  i64 long_tiles() const { return u32(status->long_counts); }

  const void* offsets;
  i64 is_wide;
  i64 count;
  i64 outer;
  i64 length;
  i64 inner;
  SegmentStatus* status;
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
                              const Windows& windows, const Reporter& reporter) {
  const bool covers = (reporter.call & margins_flag) == 0;
  const auto load = [&](i64 at) {
    return Vector<i64, 2>{{segments.offset(at - (at > 0)), segments.offset(at)}};
  };
  grid_stride<u64>(segments.count + 1, load, [&](i64 at, Vector<i64, 2> both) {
    const i64 before = at > 0 ? both[0] : 0;
    const i64 value = both[1];
    const i64 least = covers && at == segments.count ? segments.length : before;
    if (value < least || value > (covers && at == 0 ? 0 : segments.length)) {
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
                           const Reporter& reporter, const IndexShape& shape) {
  if (segments.failed()) {
    reporter.report(
        segments.status->bad_position, shape, [&](i64 at) { return segments.offset(at); },
        [&](i64) { return segments.length; });
    return;
  }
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

/// One block can do both, and clear their scratch first, which saves a small call two launches.
template <bool Checks, bool Lists>
__global__ void __launch_bounds__(scatter_threads)
    read_offsets(const Segments segments, const LongSegments long_ones, const Windows windows,
                 const Reporter reporter, const __grid_constant__ IndexShape shape) {
  wait_for_previous_kernel();
  if constexpr (Checks && Lists) {
    if (is_first_thread()) *segments.status = {};
    grid_stride(windows.count, [&](i64 at) { windows.table[at] = {}; });
    __syncthreads();
  }
  if constexpr (Checks) check_each_offset(segments, long_ones, windows, reporter);
  if constexpr (Checks && Lists) __syncthreads();
  if constexpr (Lists) list_each_tile(segments, long_ones, reporter, shape);
}
