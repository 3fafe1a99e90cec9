#pragma once

// The functions of torch_scatter, which make a new tensor from the updates of each destination or
// the rows of each segment. Only CUDA has kernels for them, where each of the several operators
// that they would otherwise take costs a launch. upsweep.torch composes them on the CPU.

#include <cstdint>

namespace upsweep::ops {

/// But for `none`, a scatter's updates have the data's extents on all other axes than its own.
enum class Aggregation : std::uint8_t {
  none,
  /// The sum, product or mean of the updates. Where there are none, that is 0, 1 and 0.
  reduction,
  /// The first least or greatest element, and its position along the axis. Only one that beats the
  /// type's finite limit counts, and so no NaN does. Without one, the position is the axis's length
  /// and the value is 0, or in a segment that is not empty, that limit.
  extremum,
  /// The same for a scatter in which an element must beat the data, whose value otherwise stays.
  extremum_with_data,
  // The rest are for floats, and their rule is the sum. The first two have a result for each
  // update. Before a logarithm, `CallContext::initial` is added to the sum of the exponentials.
  softmax,
  log_softmax,
  log_sum_exp,
  deviation,         ///< The standard deviation of a population,
  sample_deviation,  ///< and with Bessel's correction.
};

/// Whether a scatter reads its data. If not, the data gives only a shape.
constexpr bool reads_data(Aggregation aggregation) {
  return aggregation == Aggregation::none || aggregation == Aggregation::extremum_with_data;
}

constexpr bool is_extremum(Aggregation aggregation) {
  return aggregation == Aggregation::extremum || aggregation == Aggregation::extremum_with_data;
}

constexpr bool has_result_for_each_update(Aggregation aggregation) {
  return aggregation == Aggregation::softmax || aggregation == Aggregation::log_softmax;
}

}  // namespace upsweep::ops
