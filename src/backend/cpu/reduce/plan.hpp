#pragma once

#include <vector>

#include "backend/cpu/context.hpp"
#include "backend/cpu/simd/kernels.hpp"

namespace upsweep::cpu {

/// The problem from one reduced axis on, as a slab of [length, block]. A block may itself hold
/// reduced axes.
struct Slab {
  std::int64_t size() const { return length * block; }

  std::size_t axis = 0;
  std::int64_t length = 1;
  std::int64_t block = 1;
  std::int64_t lanes = 1;       ///< The kept elements of a block.
  std::int64_t neighbours = 1;  ///< The kept extent before `axis`: slabs that lie back to back.
  std::int64_t segments = 1;    ///< The product of the reduced extents before that.
};

struct ReduceLayout {
  ReduceLayout(const Context& context, const ops::ReduceProblem& problem);

  Slab slab_from(std::size_t axis) const;

  ops::ReduceProblem p;
  bool regroups;
  Slab last;   ///< From the last reduced axis.
  Slab small;  ///< The largest that is small enough to transpose, or else `last`.
  bool transposes = false;
  std::int64_t strip;
};

enum class ReduceMethod : std::uint8_t { transposed, interleaved, folded, columns };

/// A job is a group of neighbouring slabs, or a strip of one slab's columns, with all its segments.
/// Its rows are those of all its segments, end to end; a long job is cut into chunks of them.
struct ReducePlan : ReduceLayout {
  ReducePlan(const Context& context, const ops::ReduceProblem& problem);

  std::int64_t groups() const { return ceil_div(slab.neighbours, group); }
  std::int64_t jobs() const {
    return p.sequences / (slab.lanes * slab.neighbours) * groups() * strips;
  }
  std::int64_t chunks() const { return std::max<std::int64_t>(1, ceil_div(rows, chunk_rows)); }
  std::int64_t job_lanes() const { return group * std::min(strip, slab.lanes); }
  /// The bytes of one plane of one chunk's carries.
  std::int64_t partial_bytes() const;

  const Variant<ReduceLayout, ReduceMethod>& variant;
  Slab slab;
  DType input;  ///< As the kernel reads it.
  const simd::ReduceKernels& kernels;
  std::int64_t fold = 1;  ///< How many rows the kernel sees as one.
  std::int64_t group = 1;
  std::int64_t strips = 1;
  std::int64_t tile_rows = 1;
  bool streamed = false;     ///< A tile may be drawn from all over a long segment.
  std::int64_t streams = 1;  ///< The rows of such a tile.
  std::int64_t rows = 0;
  std::int64_t chunk_rows = 1;
  std::int64_t jobs_a_task = 1;
  /// Sorts the elements of a transposed slab or folded row by their reduced coordinates, then their
  /// kept ones. Empty where they are so already.
  std::vector<std::uint16_t> row_of;

 private:
  void shape_tiles(const Tuning& tuning);
  bool can_double(std::int64_t folded) const;
  std::int64_t widest_fold(std::int64_t enough) const;
  std::int64_t cheapest_fold() const;
  void cut_tasks(const Context& context);
  void sort_elements(std::int64_t count);
};

}  // namespace upsweep::cpu
