#include "verify/wide.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <vector>

#include "backend/common/segments.hpp"
#include "backend/reference/totals.hpp"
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

  /// For a sum that is scaled, and so can neither overflow nor lose its small terms.
  Precision unbounded() const {
    Precision result = *this;
    result.least_normal = 0;
    result.greatest = infinity;
    return result;
  }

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
    const double product = high_ * a;
    low_ = low_ * a + std::fma(high_, a, -product);
    high_ = product;
    aged_ = std::abs(a) * (aged_ + magnitude_);
    magnitude_ *= std::abs(a);
    scaled_ = true;
  }

  /// `roundings` is how many units of Σ|x| the result may be off.
  WideResult result(const Precision& precision, double roundings) const {
    const double value = special_ != 0 ? special_ : high_ + low_;
    if (!(peak_ < precision.greatest / 2)) return unpromised(value);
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

  WideResult result(const Precision& precision, double /*roundings*/) const {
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

/// Every state that the plain loop of LinearScan can reach from a range of states. One step is
/// monotonic in the state, rounding included, so the ends of the range suffice.
template <class T>
class LoopRange {
 public:
  explicit LoopRange(const WideResult& start)
      : value_(T(start.value)), low_(T(start.low)), high_(T(start.high)) {}

  WideResult step(T a, T b) {
    value_ = a * value_ + b;
    // Zero stands for the inside of the range, where an infinity turns an end into NaN.
    const std::array<T, 3> states = {low_, high_, low_ < 0 && high_ > 0 ? 0 : low_};
    low_ = high_ = std::numeric_limits<T>::quiet_NaN();
    for (const T state : states) {
      const T next = a * state + b;
      or_nan_ = or_nan_ || std::isnan(next);
      low_ = std::fmin(low_, next);
      high_ = std::fmax(high_, next);
    }
    return {value_, low_, high_, or_nan_};
  }

 private:
  T value_;
  T low_;
  T high_;
  bool or_nan_ = false;
};

/// The units of Σ|x| that a sum may be off.
double roundings_of(bool in_order, std::int64_t length) {
  return in_order ? std::max(64.0, static_cast<double>(length)) : 64;
}

/// `T` is the type that a back end accumulates in.
template <class T>
void run_affine(const ops::ScanProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  struct Sequence {
    WideSum sum;
    WideResult last;
    std::optional<LoopRange<T>> loop;  // From the first step that is out of range.
  };
  const Precision precision(p.type);
  const auto load = [&](Role role, std::int64_t at) {
    return element_as_double(p.type, inputs[role], at);
  };
  const auto is_in_range = [](double b) { return std::abs(b) <= ops::affine_input_limit<T>; };

  std::vector<Sequence> sequences(p.sequences());
  for (std::int64_t i = 0; i < p.sequences(); ++i) {
    const double state = load(Role::initial_state, i);
    sequences[i].sum.add(state);
    sequences[i].last = within(state, 0);
    if (!is_in_range(state)) sequences[i].loop.emplace(sequences[i].last);
  }
  walk(p, [&](std::int64_t i, std::int64_t from, std::int64_t to) {
    auto& [sum, last, loop] = sequences[i];
    const double a = load(Role::coefficient, reference::coefficient_at(p, i, from));
    const double b = load(Role::input, from);
    if (!loop && !(std::abs(a) <= 1 && is_in_range(b))) loop.emplace(last);
    if (loop) {
      last = loop->step(T(a), T(b));
    } else {
      sum.scale(a);
      sum.add(b);
      last = sum.result(precision, 64);
    }
    sink(Role::output, to, last);
  });
  for (std::int64_t i = 0; i < p.sequences(); ++i) sink(Role::final_state, i, sequences[i].last);
}

/// Each prefix has the bound of a ReduceLogSumExp.
void run_log_sum_exp(const ops::ScanProblem& p, const ops::HostOperands& inputs,
                     const WideSink& sink) {
  const Precision precision(p.type);
  const double spread = 272 + 8 * std::log(1 + static_cast<double>(p.length));
  std::vector<reference::LogSumExpTotal> totals(p.sequences());
  walk(p, [&](std::int64_t sequence, std::int64_t from, std::int64_t to) {
    const reference::LogSumExpTotal before = totals[sequence];
    totals[sequence].fold(p.rule, element_as_double(p.type, inputs[Role::input], from));
    const auto value = static_cast<double>((p.exclusive ? before : totals[sequence]).value());
    sink(Role::output, to,
         within(value, precision.unit * spread + 8 * precision.unit * std::abs(value)));
  });
}

template <class Total>
void run(const ops::ScanProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  if (p.size() == 0 && !p.has_state) return;
  if (p.rule == Rule::log_sum_exp) return run_log_sum_exp(p, inputs, sink);
  if (p.rule == Rule::affine) {
    return p.type == DType::float64 ? run_affine<double>(p, inputs, sink)
                                    : run_affine<float>(p, inputs, sink);
  }
  const Precision precision(p.type);
  const auto load = [&](Role role, std::int64_t at) {
    return element_as_double(p.type, inputs[role], at);
  };
  std::vector<Total> totals(p.sequences());
  const auto result = [&](std::int64_t sequence) {
    return totals[sequence].result(precision, roundings_of(p.in_order, p.length));
  };
  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    totals[sequence].add(load(Role::initial_state, sequence));
  }
  walk(p, [&](std::int64_t sequence, std::int64_t from, std::int64_t to) {
    if (p.exclusive) sink(Role::output, to, result(sequence));
    totals[sequence].add(load(Role::input, from));
    if (!p.exclusive) sink(Role::output, to, result(sequence));
  });
  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    sink(Role::final_state, sequence, result(sequence));
  }
}

/// In the default order, a mean, a root or a logarithm is right even where its sum does not fit.
bool is_scaled(const ops::ReduceProblem& p) {
  return !p.serial && ops::traits_of(p.rule).finish != Finish::none;
}

/// What was taken out of a sequence's elements so that their sum fits a double.
struct Scaling {
  double shift = 0;  ///< Subtracted from each, for exponentials.
  int exponent = 0;  ///< Each was divided by 2 to this power.
};

/// Carries a sum's bounds through the function that ends the reduction, and adds its own error.
WideResult finish(const ops::ReduceProblem& p, const WideSum& total, Scaling scaling) {
  const Precision precision = is_scaled(p) ? Precision(p.type).unbounded() : Precision(p.type);
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  const bool exponential = traits.combine == Combine::log_add_exp;
  const double term = exponential ? 192 : traits.term == ops::Term::square ? 2 : 0;
  const WideResult sum = total.result(precision, roundings_of(p.in_order, p.length) + term);
  const auto through = [&](auto function, double relative, double absolute) -> WideResult {
    if (sum.or_nan) return unpromised(function(sum.value));
    const auto widened = [&](double value) {
      return within(
          value, precision.unit * (relative * std::abs(value) + absolute) + precision.least_normal);
    };
    return {function(sum.value), widened(function(sum.low)).low, widened(function(sum.high)).high};
  };
  const auto unscaled = [&](const WideResult& r) -> WideResult {
    const int e = scaling.exponent;
    return {std::ldexp(r.value, e), std::ldexp(r.low, e), std::ldexp(r.high, e), r.or_nan};
  };
  const auto logarithm = [&](double spread) -> WideResult {
    const double shift = scaling.shift + scaling.exponent * std::numbers::ln2;
    const WideResult result =
        through([&](double s) { return std::log(s) + shift; }, 8, 16 + spread);
    if (sum.low < 0 && sum.high >= 0) return {result.value, -infinity, result.high, true};
    return result;
  };
  const auto count = static_cast<double>(p.length);
  switch (traits.finish) {
    case Finish::none: return exponential ? logarithm(8 * std::log(1 + count)) : sum;
    case Finish::divide_by_count:
      return unscaled(through([&](double s) { return s / count; }, 3, 0));
    case Finish::square_root:
      return unscaled(through([](double s) { return std::sqrt(s < 0 ? 0 : s); }, 8, 0));
    case Finish::logarithm: return logarithm(0);
  }
  ops::fail_rule(p.rule);
}

template <class Total>
void run(const ops::ReduceProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  const auto load = [&](std::int64_t at) {
    return element_as_double(p.type, inputs[Role::input], at);
  };
  const bool exponential = ops::traits_of(p.rule).combine == Combine::log_add_exp;
  std::vector<Scaling> scalings(p.sequences);
  // The squares and sums of narrower types fit a double as they are.
  if (exponential || (is_scaled(p) && p.type == DType::float64)) {
    std::vector<double> maxima(p.sequences, -infinity);
    walk(p, [&](std::int64_t from, std::int64_t sequence) {
      const double value = exponential ? load(from) : std::abs(load(from));
      if (std::isfinite(value)) maxima[sequence] = std::max(maxima[sequence], value);
    });
    std::ranges::transform(maxima, scalings.begin(), [&](double most) -> Scaling {
      if (!std::isfinite(most) || most == 0) return {};
      return exponential ? Scaling{.shift = most} : Scaling{.exponent = std::ilogb(most)};
    });
  }

  std::vector<Total> totals(p.sequences);
  walk(p, [&](std::int64_t from, std::int64_t sequence) {
    const auto [shift, exponent] = scalings[sequence];
    const double element = exponent == 0 ? load(from) : std::ldexp(load(from), -exponent);
    const double term = reference::term_of(p.rule, element);
    totals[sequence].add(exponential ? std::exp(term - shift) : term);
  });
  for (std::int64_t sequence = 0; sequence < p.sequences; ++sequence) {
    if constexpr (std::is_same_v<Total, WideSum>) {
      sink(Role::output, sequence, finish(p, totals[sequence], scalings[sequence]));
    } else {
      sink(Role::output, sequence, totals[sequence].result(Precision(p.type), 0));
    }
  }
}

template <class Total>
void run(const ops::ScatterProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  const std::int64_t size = p.data.element_count();
  std::vector<Total> totals(size);
  std::vector<std::int64_t> counts(p.rule == Rule::mean ? size : 0, 1);
  for (std::int64_t at = 0; at < size; ++at) {
    totals[at].add(element_as_double(p.type, inputs[Role::input], at));
  }
  walk(p, inputs[Role::indices], [&](std::int64_t from, std::int64_t to) {
    totals[to].add(element_as_double(p.type, inputs[Role::updates], from));
    if (!counts.empty()) ++counts[to];
  });
  for (std::int64_t at = 0; at < size; ++at) {
    if constexpr (std::is_same_v<Total, WideSum>) {
      if (!counts.empty()) {
        const ops::ReduceProblem mean{.rule = p.rule,
                                      .type = p.type,
                                      .serial = p.serial,
                                      .in_order = p.in_order,
                                      .length = counts[at]};
        sink(Role::output, at, finish(mean, totals[at], {}));
        continue;
      }
    }
    sink(Role::output, at,
         totals[at].result(Precision(p.type), roundings_of(p.in_order, p.length())));
  }
}

template <class Total>
void run(const ops::SegmentProblem& p, const ops::HostOperands& inputs, const WideSink& sink) {
  const backend::HostSegments segments(p, inputs);
  for (std::int64_t number = 0; p.whole.inner > 0 && number < segments.count(); ++number) {
    const auto segment = segments.at(number);
    run_wide(segments.problem_of(segment), segments.operands_of(segment),
             [&](Role role, std::int64_t at, const WideResult& result) {
               sink(role, segments.start_in(role, segment) + at, result);
             });
  }
}

template <class Total>
void run(const ops::CopyProblem& /*copy*/, const ops::HostOperands& /*inputs*/,
         const WideSink& /*sink*/) {
  ops::fail_rule(Rule::last);
}

}  // namespace

void run_wide(const ops::Problem& problem, const ops::HostOperands& inputs, const WideSink& sink) {
  std::visit(
      [&](const auto& family) {
        switch (ops::traits_of(ops::rule_of(problem)).combine) {
          case Combine::add:
          case Combine::affine:
          case Combine::log_add_exp: return run<WideSum>(family, inputs, sink);
          case Combine::multiply: return run<WideProduct>(family, inputs, sink);
          case Combine::replace:
          case Combine::min:
          case Combine::max:
          case Combine::argmin:
          case Combine::argmax: break;
        }
        ops::fail_rule(ops::rule_of(problem));
      },
      problem);
}

}  // namespace upsweep::verify
