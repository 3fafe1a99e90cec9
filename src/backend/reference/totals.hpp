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

/// The logarithm of a sum of exponentials, as the greatest term and the sum relative to it. It has
/// error bounds and no defined bits, and a wider type keeps those bounds.
class LogSumExpTotal {
 public:
  void fold(ops::Rule /*rule*/, double term) {
    const double greatest = extremum(false, greatest_, term);
    // The difference of two like infinities would be NaN.
    const auto weight = [&](double x) {
      return x == greatest ? 1 : std::exp(static_cast<long double>(x) - greatest);
    };
    sum_ = sum_ * weight(greatest_) + weight(term);
    greatest_ = greatest;
  }
  long double value() const { return greatest_ + std::log(sum_); }

 private:
  double greatest_ = -std::numeric_limits<double>::infinity();
  long double sum_ = 0;
};

/// The position of the least or the greatest term so far, or -1 before the first.
template <class T>
class BestPosition {
 public:
  BestPosition(ops::Rule rule, bool later_wins)
      : least_(ops::traits_of(rule).seeks_least()), later_wins_(later_wins) {}

  void see(T term, std::int64_t at) {
    if (position_ < 0 || (later_wins_ ? !beats(best_, term) : beats(term, best_))) {
      best_ = term;
      position_ = at;
    }
  }
  std::int64_t position() const { return position_; }

 private:
  bool beats(T a, T b) const {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
    return least_ ? a < b : a > b;
  }

  bool least_;
  bool later_wins_;
  T best_{};
  std::int64_t position_ = -1;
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
    if (combine == ops::Combine::log_add_exp) return fold([](T) { return LogSumExpTotal(); });
    if constexpr (std::is_same_v<Problem, ops::ScatterProblem>) {
      if (combine == ops::Combine::add && !p.in_order)
        return fold([](T start) { return PlainTotal<Wider>(start); });
    }
  }
  fold([](T start) { return PlainTotal<T>(start); });
}

}  // namespace upsweep::reference
