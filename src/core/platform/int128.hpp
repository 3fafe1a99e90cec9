#pragma once

#include <cstdint>

namespace upsweep {

// GCC and Clang have these on every 64-bit system, and in WebAssembly.
__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// The quotient, rounded toward negative infinity. `divisor` is positive.
constexpr Int128 floor_div(Int128 dividend, std::int64_t divisor) {
  return (dividend < 0 ? dividend - (divisor - 1) : dividend) / divisor;
}

}  // namespace upsweep
