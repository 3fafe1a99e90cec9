#pragma once

// Running totals of a sequence that is folded from left to right.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "backend/reference/rules.hpp"

namespace upsweep::reference {

/// The variable of a plain loop.
template <class T>
class PlainTotal {
 public:
  explicit PlainTotal(T start) : value_(start) {}

  void fold(ops::Rule rule, T term) { value_ = combine(rule, value_, term); }
  T value() const { return value_; }

 private:
  T value_;
};

/// A product that rounds as the plain loop does, but has an exponent of any size.
template <class T>
class ScaledProduct {
 public:
  explicit ScaledProduct(T start) : scaled_(start) {}

  void fold(ops::Rule /*rule*/, T factor) {
    const T plain = scaled_ * factor;
    if (std::isfinite(plain) && std::abs(plain) > std::numeric_limits<T>::min()) {
      scaled_ = plain;
      return;
    }
    int own = 0;
    int other = 0;
    scaled_ = std::frexp(scaled_, &own) * std::frexp(factor, &other);
    if (std::isnormal(scaled_)) exponent_ += own + other;
  }

  T value() const {
    constexpr std::int64_t far = 1 << 20;
    if (exponent_ == 0) return scaled_;
    return std::ldexp(scaled_, static_cast<int>(std::clamp(exponent_, -far, far)));
  }

 private:
  T scaled_;
  std::int64_t exponent_ = 0;
};

/// Calls `fold(make)`, where `make(start)` gives the kind of total that the problem needs for
/// elements of type `T`. Long products and long scatter sums have error bounds and no defined bits,
/// and a wider type keeps those bounds.
template <class T, class Problem, class Fold>
void with_totals(const Problem& p, Fold&& fold) {
  if constexpr (std::is_floating_point_v<T>) {
    using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;
    const ops::Combine combine = ops::traits_of(p.rule).combine;
    if (combine == ops::Combine::multiply && !p.serial) {
      if (p.in_order) return fold([](T start) { return ScaledProduct<T>(start); });
      return fold([](T start) { return ScaledProduct<Wider>(start); });
    }
    if constexpr (std::is_same_v<Problem, ops::ScatterProblem>) {
      if (combine == ops::Combine::add && !p.in_order)
        return fold([](T start) { return PlainTotal<Wider>(start); });
    }
  }
  fold([](T start) { return PlainTotal<T>(start); });
}

}  // namespace upsweep::reference
