#pragma once

#include <cstdint>

namespace upsweep::ops {

/// In the order of the table in operators.cpp.
enum class OperatorId : std::uint8_t {
  cumsum,
  cumprod,
  logcumsumexp,
  cummax,
  cummin,
  scan,
  linear_scan,
  scatter_elements,
  scatter_nd,
  reduce_sum,
  reduce_prod,
  reduce_min,
  reduce_max,
  reduce_mean,
  reduce_l1,
  reduce_l2,
  reduce_sum_square,
  reduce_log_sum,
  reduce_log_sum_exp,
  argmax,
  argmin,
  segment_reduce,
};

}  // namespace upsweep::ops
