#pragma once

// An input with gaps, addressed by the positions that its elements would have if it were dense. A
// run is the elements along its innermost axis.

#include <optional>

#include "backend/cpu/copy.hpp"
#include "backend/cpu/region.hpp"
#include "backend/cpu/simd/kernels.hpp"
#include "ops/problem.hpp"

namespace upsweep::cpu {

class StridedView {
 public:
  /// It keeps a reference to the `layout`.
  StridedView(const simd::MoveKernels& move, const ops::StridedLayout& layout,
              std::int64_t element_bytes);

  /// Whether each axis has a smaller stride than the one before. Otherwise neighbouring positions
  /// would share no cache lines, and a copy in tiles is faster.
  static bool suits(const ops::StridedLayout& layout);

  std::int64_t run() const { return layout_.extents.back(); }
  /// From one element of a run to the next.
  std::int64_t step() const { return layout_.strides.back(); }

  /// An element in memory, and what lies from it to the end of each of the two innermost axes.
  struct Place {
    std::int64_t offset;
    std::int64_t elements_left;
    std::int64_t runs_left;
  };

  Place place_of(std::int64_t at) const;

  /// The region with its start and pitch in memory, if it lies in one run, or if each of its rows
  /// lies in the run after the last row's. Rows that fit a vector together are never found apart.
  std::optional<Region> find(const Region& region) const;

  /// Whether a kernel may read so many elements past each row of a region that `find` gave.
  bool may_overrun(const std::byte* data, const Region& found, std::int64_t elements) const;

  /// Copies exactly `count` elements from position `at`.
  void gather(std::byte* to, const std::byte* data, std::int64_t at, std::int64_t count) const;

 private:
  const ops::StridedLayout& layout_;
  std::int64_t element_bytes_;
  std::int64_t run_pitch_;
  std::int64_t span_ = 1;       ///< From the first element in memory to past the last.
  bool has_wide_gaps_ = false;  ///< One could hold a page that is not mapped.
  CopyTile copy_;
  simd::Gather gather_;
};

}  // namespace upsweep::cpu
