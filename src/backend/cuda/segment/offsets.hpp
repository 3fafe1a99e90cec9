#pragma once

// The planner's side of segment/offsets.cuh.

#include "backend/cuda/common/builder.hpp"

namespace upsweep::cuda {

/// As `Segments` and `OffsetCheck`.
struct OffsetArguments {
  OffsetArguments() = default;
  OffsetArguments(const ops::SegmentProblem& p, Builder& builder, Word status) {
    using ops::Role;
    const std::int64_t is_wide = p.offset_type == DType::int64 ? 1 : 0;
    const Arguments offsets = p.by_lengths ? Arguments{builder.scratch(8 * (p.segments + 1)), 1}
                                           : Arguments{Role::indices, is_wide};
    segments = {offsets, p.segments, p.whole.outer, p.whole.length, p.whole.inner, status};
    const Arguments shape{static_cast<std::int64_t>(p.op), 1, p.segments + 1};
    check = {std::int64_t{p.by_lengths}, Role::indices, is_wide, Base::reports, Base::call, shape};
  }

  Arguments segments;
  Arguments check;
};

}  // namespace upsweep::cuda
