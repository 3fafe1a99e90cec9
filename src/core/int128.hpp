#pragma once

#include <cstdint>

namespace upsweep {

__extension__ using Int128 = __int128;

/// The quotient, rounded toward negative infinity. `divisor` is positive.
constexpr Int128 floor_div(Int128 dividend, std::int64_t divisor) {
  return (dividend < 0 ? dividend - (divisor - 1) : dividend) / divisor;
}

}  // namespace upsweep
