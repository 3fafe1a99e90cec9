#pragma once

// The second sum of a mean or a logarithm, as ops/order.hpp defines it.

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/order.hpp"

namespace upsweep::reference {

/// A term of the sum that is taken again where the first is not finite.
template <class W>
W scaled_term(W value) {
  return std::abs(value) < ops::least_scaled_term ? 0 : value * ops::overflow_scale;
}

/// The mean of `count` terms, from that second sum.
template <class W>
W mean_of_scaled(W total, W count) {
  // Only rounding can take the mean of finite values past the greatest one.
  constexpr W most = std::numeric_limits<W>::max();
  const W result = total / count / ops::overflow_scale;
  return std::isfinite(total) ? std::clamp(result, -most, most) : result;
}

}  // namespace upsweep::reference
