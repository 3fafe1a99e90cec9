#pragma once

// Rules that add floats. Kernels are compiled with --fmad=false, so a square is rounded first.

#include "rules/rule.cuh"

template <class Float, TermOf Kind = TermOf::value, Finish Ending = Finish::none>
struct FloatSum : BasicRule {
  using Term = Float;
  using Total = Float;

  static Float lift(Float x) {
    return Kind == TermOf::value ? x : Kind == TermOf::magnitude ? fabs(x) : x * x;
  }
  static Term neutral() { return Float(-0.0); }
  static Total identity() { return Float(-0.0); }
  static Total step(Total total, Term x) { return total + lift(x); }
  static Total combine(Total left, Total right) { return left + right; }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_sum<leaf_size>([&](int i) { return lift(x[i]); });
  }

  template <class Out>
  static Out finish(Total total, i64 count) {
    if (count == 0) total = 0;
    if constexpr (Ending == Finish::divide_by_count) total /= Float(count);
    if constexpr (Ending == Finish::square_root) total = sqrt(total);
    if constexpr (Ending == Finish::logarithm) total = log(total);
    return Out(total);
  }
};

/// Adds floats as doubles, so that even a long chain of additions stays within a float's rounding.
struct WideSum : BasicRule {
  using Term = float;
  using Total = double;

  static Term neutral() { return -0.0F; }
  static Total identity() { return -0.0; }
  static Total combine(Total left, Total right) { return left + right; }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_sum<leaf_size>([&](int i) { return double(x[i]); });
  }

  template <class Out>
  static Out finish(Total total, i64) {
    return Out(float(total));
  }
};

/// A mean or a logarithm, which may fit its type though the sum does not. A scaled sum is carried
/// beside the plain one, and takes its place where that is not finite.
template <class Float, Finish Ending>
struct GuardedSum : BasicRule {
  using Term = Float;
  struct Total {
    Float plain;
    Float scaled;
  };

  static Total lift(Float x) {
    return {x, fabs(x) < Float(least_scaled_term) ? Float(0) : x * Float(overflow_scale)};
  }
  static Term neutral() { return Float(-0.0); }
  static Total identity() { return {Float(-0.0), Float(0)}; }
  static Total step(Total total, Term x) { return combine(total, lift(x)); }
  static Total combine(Total left, Total right) {
    return {left.plain + right.plain, left.scaled + right.scaled};
  }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_total<GuardedSum, leaf_size>([&](int i) { return lift(x[i]); });
  }

  template <class Out>
  static Out finish(Total total, i64 count) {
    using Plain = FloatSum<Float, TermOf::value, Ending>;
    const bool overflows = !is_finite(total.plain);
    Float result = Plain::template finish<Float>(overflows ? total.scaled : total.plain, count);
    if (overflows && Ending == Finish::logarithm) {
      result -= log(Float(overflow_scale));
    } else if (overflows && is_finite(total.scaled)) {
      const Float limit = greatest_finite<Float>();
      result = clamp(result * Float(1 / overflow_scale), -limit, limit);
    }
    return Out(result);
  }
};

/// The L2 norm. Terms are scaled by the power of two of the largest, so no square overflows, and
/// none that matters underflows.
template <class Float>
struct Norm : BasicRule {
  using Format = FloatFormat<Float>;
  using Term = Float;
  /// The norm is sqrt(sum) * 2^exponent.
  struct Total {
    Float sum;
    Conditional<sizeof(Float) == 8, i64, i32> exponent;
  };

  static Term neutral() { return 0; }
  static Total identity() { return {0, 1 - Format::bias}; }
  static Total combine(Total left, Total right) {
    const int exponent = int(greater(left.exponent, right.exponent));
    const auto aligned = [&](Total total) {
      const int shift = 2 * (int(total.exponent) - exponent);
      return total.sum * power_of_two<Float>(greater(shift, 1 - Format::bias));
    };
    return {aligned(left) + aligned(right), exponent};
  }
  static int exponent_of(Float x) {
    return clamp(exponent_field(x), 1, 2 * Format::bias - 1) - Format::bias;
  }
  static Total step(Total total, Term x) {
    const Float scaled = x * power_of_two<Float>(-exponent_of(x));
    return combine(total, {scaled * scaled, exponent_of(x)});
  }
  static Total leaf(const Term (&x)[leaf_size]) {
    const Float largest = pairwise<leaf_size>([&](int i) { return fabs(x[i]); },
                                              [](Float a, Float b) { return fmax(a, b); });
    const int exponent = exponent_of(largest);
    const Float factor = power_of_two<Float>(-exponent);
    return {pairwise_sum<leaf_size>([&](int i) { return (x[i] * factor) * (x[i] * factor); }),
            exponent};
  }

  template <class Out>
  static Out finish(Total total, i64) {
    return Out(sqrt(total.sum) * power_of_two<Float>(int(total.exponent)));
  }
};

/// The online softmax normalizer: a maximum, and the sum of exponentials relative to it. A scan
/// takes a logarithm and two exponentials for each element, so it `Approximates` them.
template <class Float, bool Approximates>
struct LogSumExp : BasicRule {
  using Term = Float;
  struct Total {
    Float largest;
    Float sum;
  };

  /// exp(x - largest), also where both are the same infinity.
  static Float weight(Float x, Float largest) {
    const Float difference = x == largest ? Float(0) : x - largest;
    if constexpr (uses_hardware) return approximate_exp(difference);
    return exp(difference);
  }

  static Term neutral() { return -infinity<Float>(); }
  static Total identity() { return {neutral(), 0}; }
  static Total combine(Total left, Total right) {
    const bool left_leads = left.largest >= right.largest;
    const Total high = left_leads ? left : right;
    const Total low = left_leads ? right : left;
    return {high.largest, high.sum + low.sum * weight(low.largest, high.largest)};
  }
  static Total step(Total total, Term x) { return combine(total, {x, 1}); }
  static Total leaf(const Term (&x)[leaf_size]) {
    const Float largest = pairwise<leaf_size>([&](int i) { return x[i]; },
                                              [](Float a, Float b) { return fmax(a, b); });
    return {largest, pairwise_sum<leaf_size>([&](int i) { return weight(x[i], largest); })};
  }

  template <class Out>
  static Out finish(Total total, i64) {
    if constexpr (uses_hardware) return Out(total.largest + approximate_log(total.sum));
    return Out(total.largest + log(total.sum));
  }

 private:
  static constexpr bool uses_hardware = Approximates && sizeof(Float) == 4;
};
