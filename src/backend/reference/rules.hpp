#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/types.hpp"
#include "ops/problem.hpp"

namespace upsweep::reference {

/// One step of a scan or scatter. Integers wrap; NaN wins in min and max, and -0 is below +0.
template <class T>
T combine(ops::Rule rule, T a, T b) {
  using ops::Rule;
  if (rule == Rule::last) return b;
  if constexpr (std::is_integral_v<T>) {
    if (rule == Rule::min) return b < a ? b : a;
    if (rule == Rule::max) return a < b ? b : a;
    const auto wide_a = static_cast<std::uint64_t>(+a);
    const auto wide_b = static_cast<std::uint64_t>(+b);
    return static_cast<T>(rule == Rule::product ? wide_a * wide_b : wide_a + wide_b);
  } else {
    if (rule != Rule::min && rule != Rule::max) return rule == Rule::product ? a * b : a + b;
    if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
    const bool a_is_less = a < b || (a == b && std::signbit(a));
    return a_is_less == (rule == Rule::min) ? a : b;
  }
}

/// The value that `combine` leaves every other value unchanged with: for a float sum, that is -0.
template <class T>
T identity(ops::Rule rule) {
  using Limits = std::numeric_limits<T>;
  switch (rule) {
    case ops::Rule::product: return T{1};
    case ops::Rule::min: return Limits::has_infinity ? Limits::infinity() : Limits::max();
    case ops::Rule::max: return Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
    default: return T(-T{0});
  }
}

/// Writes a result of input type `T` to an output of that type, or to a float32 one.
template <class T>
void store(DType output_type, void* output, std::int64_t position, Widened<T> value) {
  if (Half<T> && output_type == DType::float32) {
    static_cast<Widened<T>*>(output)[position] = value;
  } else {
    static_cast<T*>(output)[position] = T(value);
  }
}

}  // namespace upsweep::reference
