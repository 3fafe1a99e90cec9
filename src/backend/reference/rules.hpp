#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "core/types.hpp"
#include "ops/problem.hpp"

namespace upsweep::reference {

/// NaN wins, and -0 is below +0.
template <class T>
T extremum(bool least, T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
    if (a == b) return std::signbit(a) == least ? a : b;
  }
  return (a < b) == least ? a : b;
}

/// Combines a total with the next term. Integers wrap. For the affine rule, the caller has already
/// multiplied the total by the coefficient; for log_add_exp, it passes exponentials.
template <class T>
T combine(ops::Rule rule, T total, T term) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const auto a = static_cast<Wrapping>(+total);
  const auto b = static_cast<Wrapping>(+term);
  switch (ops::traits_of(rule).combine) {
    case ops::Combine::add:
    case ops::Combine::affine:
    case ops::Combine::log_add_exp: return static_cast<T>(a + b);
    case ops::Combine::multiply: return static_cast<T>(a * b);
    case ops::Combine::replace: return term;
    case ops::Combine::min: return extremum(true, total, term);
    case ops::Combine::max: return extremum(false, total, term);
    case ops::Combine::argmin:
    case ops::Combine::argmax: break;
  }
  ops::fail_rule(rule);
}

/// The total that `combine` turns into its term: for a float sum, that is -0.
template <class T>
T identity(ops::Rule rule) {
  using Limits = std::numeric_limits<T>;
  switch (ops::traits_of(rule).combine) {
    case ops::Combine::add:
    case ops::Combine::affine:
    case ops::Combine::log_add_exp:
    case ops::Combine::replace: return T(-T{0});
    case ops::Combine::multiply: return T{1};
    case ops::Combine::argmin:
    case ops::Combine::min: return Limits::has_infinity ? Limits::infinity() : Limits::max();
    case ops::Combine::argmax:
    case ops::Combine::max: return Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
  }
  ops::fail_rule(rule);
}

/// The total of no terms: for a float sum, that is +0.
template <class T>
T empty_total(ops::Rule rule) {
  return identity<T>(rule) + T{0};
}

template <std::floating_point T>
T term_of(ops::Rule rule, T element) {
  switch (ops::traits_of(rule).term) {
    case ops::Term::value: return element;
    case ops::Term::magnitude: return std::abs(element);
    case ops::Term::square: return element * element;
  }
  ops::fail_rule(rule);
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
