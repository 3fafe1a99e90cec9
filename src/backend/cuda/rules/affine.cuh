#pragma once

// LinearScan: state = a * state + b.

#include "rules/rule.cuh"

/// The map from one state to a later one.
template <class Float>
struct AffineMap {
  Float a;
  Float b;
};

/// The plain loop.
template <class Float>
struct Recurrence : BasicRule {
  static constexpr bool has_coefficient = true;
  using Term = AffineMap<Float>;
  using Total = Float;

  static Total step(Total state, Term x) { return x.a * state + x.b; }
  template <class Out>
  static Out finish(Total state, i64) {
    return Out(state);
  }
};

/// Composes steps. That is safe only for steps in range, which cannot overflow in any grouping. Any
/// other step gets NaN for its `a`, which then marks every total that includes it.
template <class Float>
struct Affine : BasicRule {
  static constexpr bool commutes = false;
  static constexpr bool has_coefficient = true;
  using Term = AffineMap<Float>;
  using Total = AffineMap<Float>;
  using Loop = Recurrence<Float>;

  static bool in_range(Float value) { return fabs(value) <= affine_input_limit<Float>; }
  static bool in_range(Term x) { return fabs(x.a) <= 1 && in_range(x.b); }
  static Float apply(Total map, Float state) { return fma(map.a, state, map.b); }

  static Term neutral() { return identity(); }
  static Total identity() { return {1, Float(-0.0)}; }
  static Total combine(Total left, Total right) { return {left.a * right.a, apply(right, left.b)}; }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_total<Affine, leaf_size>(
        [&](int i) { return Total{in_range(x[i]) ? x[i].a : not_a_number<Float>(), x[i].b}; });
  }
};
