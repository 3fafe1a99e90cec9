#pragma once

// Short segments where they lie. Neighbours share a tile, and so the cost of reading and writing
// it, and each is one call of a dense kernel. That leaves lanes idle where rows are narrow, so it
// is for the rules whose steps are cheap. The others are batched.

#include <algorithm>
#include <array>

#include "backend/common/segments.hpp"
#include "backend/cpu/levels.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {

/// The most elements of a short segment.
inline constexpr std::int64_t short_segment_elements = simd::Runs::longest;
/// A reduction takes a segment of up to this many elements in several tiles, since setting up a
/// dense problem would cost a good part of its time.
inline constexpr std::int64_t medium_segment_elements = 64 * KiB;
/// The most columns of a short segment that needs a tree, and so of a medium one.
inline constexpr std::int64_t widest_segment_tree =
    short_segment_elements / ops::short_sequence_limit;

/// How far past a tile's end a kernel may read: a block.
inline constexpr std::int64_t tile_overrun = std::int64_t{simd::block_vectors} * simd::most_lanes;
static_assert(tile_overrun >= simd::Runs::overrun);

/// Segments that lie back to back.
struct SegmentTile {
  std::int64_t length(std::int64_t i) const { return offsets[i + 1] - offsets[i]; }

  backend::HostSegments::Segment first;
  std::int64_t count;
  const std::int32_t* offsets;  ///< In rows, as in `simd::Runs`.
  Region elements;
};

/// A tile's elements where they lie, or else in `buffer`, with room for a block's overrun at their
/// end, and for a kernel that `underruns`, at their start.
inline const std::byte* read_with_margins(const Source& x, const Region& region, std::byte* buffer,
                                          bool underruns = true) {
  const std::int64_t before = underruns ? tile_overrun : 0;
  if (x.readable_in_place({region.at - before, before + region.width + tile_overrun}))
    return x.read(region, buffer).data;
  x.copy(region.at, region.width, buffer);
  return buffer;
}

/// Calls `work(T{})`. For a sum of one column of float32 or float64 `elements`, T is their type,
/// and otherwise it is `std::byte`. A plain loop takes such a sum in fewer instructions than a
/// vector kernel does, so the CPU overlaps the additions of several segments.
template <class Work>
void visit_scalar_sum(const ops::ScanProblem& p, DType elements, const Work& work) {
  const bool is_scalar_sum = p.inner == 1 && ops::rounds(p);
  if (is_scalar_sum && elements == DType::float32) return work(float{});
  if (is_scalar_sum && elements == DType::float64) return work(double{});
  work(std::byte{});
}

/// Prefetches as much as most short segments take up. A loop of a fixed length is never
/// mispredicted.
inline void fetch_for_plain_loop(const simd::Lookahead& ahead) {
  for (std::uintptr_t offset = 0; offset < 192; offset += 64)
    prefetch_address(ahead.start + offset);
}

/// Which of a rule's kernels a segment takes, and what that needs.
struct SegmentKernelChoice {
  /// The levels of its trees go in `memory`.
  SegmentKernelChoice(const ops::SegmentProblem& p, const simd::Lanes& lanes, std::byte* memory)
      : longest_walk(ops::rounds(p.whole) ? p.in_order_limit : ops::short_sequence_limit),
        packing(2 * p.whole.inner <= lanes.lanes
                    ? &simd::packing_for(lanes, p.whole.inner, p.whole.reverse)
                    : nullptr),
        row_bytes_(p.whole.inner < lanes.lanes ? p.whole.inner * bytes_of(p.whole.type) : 0) {
    levels.place(memory, lanes, medium_segment_elements,
                 std::min(p.whole.inner, widest_segment_tree));
  }

  /// A kernel that takes one narrow row at a step must be told so, or it fetches a vector's worth.
  std::int64_t lookahead_pitch(bool by_tree) const {
    return by_tree && packing != nullptr ? 0 : row_bytes_;
  }

  std::int64_t longest_walk;
  const simd::Packing* packing;
  Levels levels;

 private:
  std::int64_t row_bytes_;
};

inline bool suits_tiles(const ops::SegmentProblem& p) {
  const ops::Rule rule = p.whole.rule;
  const bool is_cheap = rule == ops::Rule::sum || ops::traits_of(rule).is_extremum() ||
                        (rule == ops::Rule::mean && is_float(p.whole.type));
  return is_cheap && !p.whole.has_state && !p.whole.flip_output;
}

/// Gathers one thread's short segments into tiles, for a `Solver` that has `solve(SegmentTile)`.
/// A tile ends with the segment that reaches its `tile_elements`.
template <class Solver>
class SegmentTiles {
 public:
  using Segment = backend::HostSegments::Segment;

  SegmentTiles(const Context& context, const ops::SegmentProblem& problem,
               const backend::HostSegments& segments)
      : solver_(context, problem, segments),
        segments_(segments),
        width_(problem.whole.inner),
        most_rows_(ceil_div(Solver::tile_elements, width_)),
        rows_in_place_(problem.whole.outer * problem.whole.length - ceil_div(tile_overrun, width_)),
        longest_shared_(short_segment_elements / width_) {
    offsets_[0] = 0;
  }

  /// The most elements of a segment that it takes.
  static std::int64_t longest(const ops::SegmentProblem& problem) {
    return Solver::longest(problem);
  }

  /// Solves a tile of the segments from `first` to before `last`, and returns how many it holds.
  std::int64_t add(const Segment& first, std::int64_t last) {
    std::int32_t* const ends = &offsets_[1];
    // An empty segment has a row of results too.
    last = std::min(last, first.number + (first.length > longest_shared_ ? 1 : most_rows_));
    std::int64_t count = without_long_ones(segments_.list_ends(first, last, most_rows_, ends));
    // A tile that comes near the operand's end is copied, so the segments there get their own.
    const std::int64_t room = rows_in_place_ - first.row;
    if (room > 0 && offsets_[count] > room)
      count = std::upper_bound(ends + 1, ends + count, room) - ends;
    std::fill_n(ends + count, simd::most_lanes, offsets_[count]);
    solver_.solve({first, count, offsets_.data(), {first.row * width_, offsets_[count] * width_}});
    return count;
  }

  void flush() {}

 private:
  /// How many of the listed segments are left, if the tile stops before a long one.
  std::int64_t without_long_ones(std::int64_t count) const {
    const auto spare = [&, most = static_cast<std::int32_t>(longest_shared_)](std::int64_t i) {
      return most - (offsets_[i + 1] - offsets_[i]);
    };
    std::int32_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (std::int64_t i = 1; i < count; ++i) signs |= spare(i);
    if (signs >= 0) return count;
    std::int64_t kept = 1;
    while (spare(kept) >= 0) ++kept;
    return kept;
  }

  Solver solver_;
  const backend::HostSegments& segments_;
  std::int64_t width_;
  std::int64_t most_rows_;
  std::int64_t rows_in_place_;
  std::int64_t longest_shared_;  ///< A longer segment has a tile to itself.
  std::array<std::int32_t, Solver::tile_elements + 1 + simd::most_lanes> offsets_;
};

}  // namespace upsweep::cpu
