#pragma once

// Which layouts suit the kernels that hold whole slabs, and those that walk down columns.

#include <algorithm>

#include "backend/cuda/common/tile.hpp"

namespace upsweep::cuda {

inline bool fits_slabs(const Layout& layout, std::int64_t step_bytes, const TileTuning& tuning) {
  const std::int64_t slab = layout.length * layout.inner;
  return slab > 0 && slab <= tuning.slab_bytes / step_bytes;
}

/// Other kernels need rows of whole vectors, and more than one vector for each thread.
inline bool suits_slabs(const Layout& layout, std::int64_t element_bytes) {
  const std::int64_t row_bytes = (layout.inner == 1 ? layout.length : layout.inner) * element_bytes;
  const bool is_tiny = layout.length * element_bytes <= 16 && row_bytes < 64;
  // A block's slabs must have sequences enough for a warp.
  const std::int64_t longest = layout.inner == 1 ? ops::short_sequence_limit : KiB / element_bytes;
  return layout.length <= longest && (row_bytes % 16 != 0 || is_tiny);
}

/// The slabs that a block holds. A small problem is spread over more blocks.
inline std::int64_t slab_group(const Layout& layout, std::int64_t step_bytes,
                               const TileTuning& tuning, std::int64_t multiprocessors) {
  const std::int64_t fit =
      std::max<std::int64_t>(tuning.slab_bytes / (layout.length * layout.inner * step_bytes), 1);
  const std::int64_t round = std::max<std::int64_t>(loop_threads / layout.inner, 1);
  return std::min(fit < round ? fit : fit / round * round,
                  ceil_div(layout.outer, 2 * multiprocessors));
}

/// A thread has only a few loads in flight, so long sequences need many threads.
inline bool suits_columns(const Layout& layout, std::int64_t element_bytes,
                          std::int64_t multiprocessors) {
  const std::int64_t row_bytes = layout.outer * layout.inner * element_bytes;
  return layout.inner * element_bytes >= 64 &&
         (layout.length <= 16 || row_bytes >= 4 * KiB * multiprocessors);
}

/// The columns that a thread walks down: see common/columns.cuh.
struct ThreadColumns {
  /// The widest operand has `element_bytes`.
  ThreadColumns(const Layout& layout, std::int64_t element_bytes, const Builder& builder)
      : size(std::min<std::int64_t>(
            vector_size(element_bytes, builder.placement.alignment, layout.inner), 8)) {
    // Short columns of narrow vectors would leave too few bytes in flight.
    while (groups < 8 &&
           groups * size * element_bytes * std::min<std::int64_t>(layout.length, 8) < 32)
      groups *= 2;
    blocks = ceil_div(layout.outer * layout.inner, size * groups * loop_threads);
  }

  std::int64_t size;
  std::int64_t groups = 1;
  std::int64_t blocks;
};

}  // namespace upsweep::cuda
