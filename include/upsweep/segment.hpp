#pragma once

#include <cstdint>
#include <optional>

#include "upsweep/export.hpp"
#include "upsweep/order.hpp"
#include "upsweep/reduction.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep {

struct SegmentOptions {
  std::int64_t axis = 0;
  /// sum, prod, mean, min, max or logsumexp.
  Reduction reduction = Reduction::sum;
  Order order = Order::parallel;
  /// As in `ReduceOptions`.
  std::optional<DType> output_dtype{};
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
};

/// Reduces each segment of the axis, from `offsets[i]` to before `offsets[i + 1]`, to the bits that
/// it would have alone. The result has one element along the axis for each.
UPSWEEP_API Tensor segment_reduce(const Input& x, const Input& offsets,
                                  const SegmentOptions& options = {});
UPSWEEP_API void segment_reduce(const Input& x, const Input& offsets, const Output& y,
                                const SegmentOptions& options = {});

/// The same for min or max, with positions. Of equal elements, the first counts.
UPSWEEP_API Extrema segment_reduce_with_positions(const Input& x, const Input& offsets,
                                                  const SegmentOptions& options);
UPSWEEP_API void segment_reduce_with_positions(const Input& x, const Input& offsets,
                                               const Output& y, const Output& positions,
                                               const SegmentOptions& options);

}  // namespace upsweep
