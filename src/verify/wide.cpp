#include "verify/wide.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "backend/reference/rules.hpp"
#include "backend/reference/walk.hpp"
#include "core/types.hpp"

namespace upsweep::verify {
namespace {

using ops::Combine;
using ops::Finish;
using ops::Role;
using ops::Rule;
using reference::walk;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Of the type that a back end accumulates in.
struct Precision {
  explicit Precision(DType type)
      : unit(type == DType::float64 ? 0x1p-53 : 0x1p-24),
        least_normal(type == DType::float64 ? 0x1p-1022 : 0x1p-126),
        greatest(type == DType::float64 ? std::numeric_limits<double>::max()
                                        : std::numeric_limits<float>::max()) {}

  double unit;
  double least_normal;
  double greatest;
};

WideResult within(double value, double error) {
  if (!std::isfinite(value)) return {value, value, value};
  return {value, value - error, value + error};
}

WideResult unpromised(double value) { return {value, -infinity, infinity, true}; }

/// state = a * state + b in two doubles. With a = 1 it is a sum.
class WideSum {
 public:
  void add(double b) {
    count_ += 1;
    if (!std::isfinite(b)) {
      special_ += b;
      return;
    }
    const double sum = high_ + b;
    low_ += std::abs(high_) >= std::abs(b) ? (high_ - sum) + b : (b - sum) + high_;
    high_ = sum;
    magnitude_ += std::abs(b);
    peak_ = std::max(peak_, magnitude_);
  }

  void scale(double a) {
    expanding_ = expanding_ || !(std::abs(a) <= 1) || special_ != 0;
    const double product = high_ * a;
    low_ = low_ * a + std::fma(high_, a, -product);
    high_ = product;
    aged_ = std::abs(a) * (aged_ + magnitude_);
    magnitude_ *= std::abs(a);
    scaled_ = true;
  }

  /// `roundings` is how many units of Σ|x| the result may be off.
  WideResult result(const Precision& precision, double roundings = 64) const {
    const double value = special_ != 0 ? special_ : high_ + low_;
    if (expanding_ || !(peak_ < precision.greatest / 2)) return unpromised(value);
    const double flushed = precision.least_normal * (count_ + (scaled_ ? count_ * peak_ : 0));
    return within(value, precision.unit * (roundings * magnitude_ + 2 * aged_) + flushed);
  }

 private:
  double high_ = 0;
  double low_ = 0;
  double special_ = 0;    // The sum of the infinities and NaNs.
  double magnitude_ = 0;  // Σ|x|
  double peak_ = 0;
  double aged_ = 0;  // Σ|x| with each term weighted by the coefficients that it has met.
  double count_ = 0;
  bool scaled_ = false;
  bool expanding_ = false;
};

/// A product in two doubles, with its exponent apart.
class WideProduct {
 public:
  void add(double factor) {
    count_ += 1;
    if (factor == 0 || !std::isfinite(factor) || high_ == 0 || !std::isfinite(high_)) {
      high_ *= factor;
      low_ = 0;
      return;
    }
    int shift = 0;
    const double mantissa = std::frexp(factor, &shift);
    const double product = high_ * mantissa;
    low_ = low_ * mantissa + std::fma(high_, mantissa, -product);
    high_ = product;
    exponent_ += shift;
    if (std::abs(high_) < 0x1p-500) {
      high_ *= 0x1p500;
      low_ *= 0x1p500;
      exponent_ -= 500;
    }
  }

  WideResult result(const Precision& precision) const {
    const auto shift = static_cast<int>(std::clamp<std::int64_t>(exponent_, -5000, 5000));
    const double mantissa = high_ + low_;
    const double error = std::min((count_ + 1) * precision.unit, 0.005);
    const double nearer = std::ldexp(mantissa * (1 - error), shift);
    const double farther = std::ldexp(mantissa * (1 + error), shift);
    return {std::ldexp(mantissa, shift), std::min(nearer, farther), std::max(nearer, farther)};
  }

 private:
  double high_ = 1;
  double low_ = 0;
  std::int64_t exponent_ = 0;
  double count_ = 0;
};

template <class Total>
void run(const ops::ScanProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  if (p.size() == 0 && !p.has_state) return;
  const Precision precision(p.type);
  const auto load = [&](Role role, std::int64_t at) {
    return element_as_double(p.type, inputs[role], at);
  };
  std::vector<Total> totals(p.sequences());
  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    totals[sequence].add(load(Role::initial_state, sequence));
  }
  walk(p, [&](std::int64_t sequence, std::int64_t from, std::int64_t to) {
    if (p.exclusive) sink(Role::output, to, totals[sequence].result(precision));
    if constexpr (std::is_same_v<Total, WideSum>) {
      if (p.rule == Rule::affine) totals[sequence].scale(load(Role::coefficient, from));
    }
    totals[sequence].add(load(Role::input, from));
    if (!p.exclusive) sink(Role::output, to, totals[sequence].result(precision));
  });
  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    sink(Role::final_state, sequence, totals[sequence].result(precision));
  }
}

/// Carries a sum's bounds through the function that ends the reduction, and adds its own error.
WideResult finish(const ops::ReduceProblem& p, const WideSum& total, double shift) {
  const Precision precision(p.type);
  const double chain = p.serial ? std::max(64.0, static_cast<double>(p.length)) : 64;
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  const bool exponential = traits.combine == Combine::log_add_exp;
  const double term = exponential ? 192 : traits.term == ops::Term::square ? 2 : 0;
  const WideResult sum = total.result(precision, chain + term);
  const auto through = [&](auto function, double relative, double absolute) -> WideResult {
    if (sum.or_nan) return unpromised(function(sum.value));
    const auto widened = [&](double value) {
      return within(
          value, precision.unit * (relative * std::abs(value) + absolute) + precision.least_normal);
    };
    return {function(sum.value), widened(function(sum.low)).low, widened(function(sum.high)).high};
  };
  const auto logarithm = [&](double spread) -> WideResult {
    const WideResult result =
        through([&](double s) { return std::log(s) + shift; }, 8, 16 + spread);
    if (sum.low < 0 && sum.high >= 0) return {result.value, -infinity, result.high, true};
    return result;
  };
  const auto count = static_cast<double>(p.length);
  switch (traits.finish) {
    case Finish::none: return exponential ? logarithm(8 * std::log(1 + count)) : sum;
    case Finish::divide_by_count: return through([&](double s) { return s / count; }, 3, 0);
    case Finish::square_root:
      return through([](double s) { return std::sqrt(s < 0 ? 0 : s); }, 8, 0);
    case Finish::logarithm: return logarithm(0);
  }
  ops::fail_rule(p.rule);
}

template <class Total>
void run(const ops::ReduceProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  const auto load = [&](std::int64_t at) {
    return element_as_double(p.type, inputs[Role::input], at);
  };
  std::vector<double> shifts(p.sequences, -infinity);
  const bool exponential = ops::traits_of(p.rule).combine == Combine::log_add_exp;
  if (exponential) {
    walk(p, [&](std::int64_t from, std::int64_t sequence) {
      shifts[sequence] = std::max(shifts[sequence], load(from));
    });
  }
  std::ranges::replace_if(shifts, [](double shift) { return !std::isfinite(shift); }, 0.0);

  std::vector<Total> totals(p.sequences);
  walk(p, [&](std::int64_t from, std::int64_t sequence) {
    const double term = reference::term_of(p.rule, load(from));
    totals[sequence].add(exponential ? std::exp(term - shifts[sequence]) : term);
  });
  for (std::int64_t sequence = 0; sequence < p.sequences; ++sequence) {
    if constexpr (std::is_same_v<Total, WideSum>) {
      sink(Role::output, sequence, finish(p, totals[sequence], shifts[sequence]));
    } else {
      sink(Role::output, sequence, totals[sequence].result(Precision(p.type)));
    }
  }
}

template <class Total>
void run(const ops::ScatterProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  const std::int64_t size = p.data.element_count();
  std::vector<Total> totals(size);
  for (std::int64_t at = 0; at < size; ++at) {
    totals[at].add(element_as_double(p.type, inputs[Role::input], at));
  }
  walk(p, inputs[Role::indices], [&](std::int64_t from, std::int64_t to) {
    totals[to].add(element_as_double(p.type, inputs[Role::updates], from));
  });
  for (std::int64_t at = 0; at < size; ++at) {
    sink(Role::output, at, totals[at].result(Precision(p.type)));
  }
}

}  // namespace

void run_wide(const ops::Problem& problem, const ops::HostOperands& inputs, const WideSink& sink) {
  std::visit(
      [&](const auto& family) {
        switch (ops::traits_of(family.rule).combine) {
          case Combine::add:
          case Combine::affine:
          case Combine::log_add_exp: return run<WideSum>(family, inputs, sink);
          case Combine::multiply: return run<WideProduct>(family, inputs, sink);
          case Combine::replace:
          case Combine::min:
          case Combine::max: break;
        }
        ops::fail_rule(family.rule);
      },
      problem);
}

}  // namespace upsweep::verify
