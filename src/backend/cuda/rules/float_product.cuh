#pragma once

// Rules that multiply floats.

#include "rules/rule.cuh"

/// The plain loop of the serial order, which may overflow on the way.
template <class Float>
struct SerialProduct : BasicRule {
  using Term = Float;
  using Total = Float;

  static Total identity() { return 1; }
  static Total step(Total total, Term x) { return total * x; }
  template <class Out>
  static Out finish(Total total, i64) {
    return Out(total);
  }
};

/// The same roundings, with the exponent apart. Each step may double the mantissa, so this is for
/// short sequences.
template <class Float>
struct ShortProduct : BasicRule {
  using Term = Float;
  using Total = Scaled<Float, Conditional<sizeof(Float) == 8, i64, i32>>;

  static Total identity() { return {1, 0}; }
  static Total step(Total total, Term x) {
    const auto [mantissa, exponent] = split(x);
    return {total.mantissa * mantissa, total.exponent + exponent};
  }
  template <class Out>
  static Out finish(Total total, i64) {
    return Out(scale(total.mantissa, int(total.exponent)));
  }
};

/// A product of any length. Totals are doubles even for float terms: factors near 1 round with a
/// bias, which in float32 would reach several percent.
template <class Float>
struct LongProduct : BasicRule {
  using Term = Float;
  using Total = Scaled<double, i64>;

  static Term neutral() { return 1; }
  static Total identity() { return {1, 0}; }
  static Total combine(Total left, Total right) {
    const auto [mantissa, exponent] = split_normal(left.mantissa * right.mantissa);
    return {mantissa, left.exponent + right.exponent + exponent};
  }
  static Total leaf(const Term (&x)[leaf_size]) {
    // A double holds the product of any four floats.
    constexpr int group = is_same<Float, float> ? 4 : 1;
    const auto split_group = [&](int g) {
      const double product = pairwise<group>([&](int i) { return double(x[g * group + i]); },
                                             [](double a, double b) { return a * b; });
      return group > 1 ? split_normal(product) : split(product);
    };
    const auto total = pairwise<leaf_size / group>(split_group, [](auto a, auto b) {
      return Scaled<double, int>{a.mantissa * b.mantissa, a.exponent + b.exponent};
    });
    return {total.mantissa, total.exponent};
  }

  /// The start of a scan's way through one chunk.
  static typename ShortProduct<Float>::Total shortened(Total total) {
    return {Float(total.mantissa), narrow_exponent(total)};
  }
  template <class Out>
  static Out finish(Total total, i64) {
    return Out(Float(scale(total.mantissa, narrow_exponent(total))));
  }

 private:
  /// No chunk brings a product back from beyond this limit.
  static int narrow_exponent(Total total) {
    return int(clamp<i64>(total.exponent, -(1 << 20), 1 << 20));
  }
};
