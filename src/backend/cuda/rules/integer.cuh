#pragma once

// Rules that add and multiply integers. Scans and scatters wrap. Reductions clamp the exact result.

#include "rules/rule.cuh"

/// `Word` is unsigned, and at least as wide as the output.
template <class Word, bool Multiplies>
struct Wrapping : BasicRule {
  using Term = Word;
  using Total = Word;

  static Term neutral() { return Multiplies ? 1 : 0; }
  static Total identity() { return neutral(); }
  static Total step(Total total, Term x) { return combine(total, x); }
  static Total combine(Total left, Total right) { return Multiplies ? left * right : left + right; }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_total<Wrapping, leaf_size>([&](int i) { return x[i]; });
  }

  template <class Out>
  static Out finish(Total total, i64) {
    return Out(total);
  }
};

template <class Word>
using WrappingSum = Wrapping<Word, false>;
template <class Word>
using WrappingProduct = Wrapping<Word, true>;

template <class Integer>
Bits<Integer> magnitude_of(Integer x) {
  return is_signed<Integer> && x < Integer(0) ? 0 - Bits<Integer>(x) : Bits<Integer>(x);
}

/// No output type holds more, so whatever is larger gives the same clamped result.
inline u64 saturating_product(u64 a, u64 b) { return __umul64hi(a, b) != 0 ? ~u64{0} : a * b; }

template <class Integer, TermOf Kind, Finish Ending>
struct ExactSum : BasicRule {
  using Term = Integer;
  using Total = i128;

  static Term neutral() { return 0; }
  static Total identity() { return 0; }
  static Total combine(Total left, Total right) { return left + right; }
  /// Wide enough for a leaf's total.
  static auto lift(Term x) {
    using Wide = Conditional<sizeof(Integer) == 4 && Kind != TermOf::square, i64, i128>;
    const u64 magnitude = magnitude_of(x);
    if (Kind == TermOf::square) return Wide(saturating_product(magnitude, magnitude));
    return Kind == TermOf::magnitude ? Wide(magnitude) : Wide(x);
  }
  static Total step(Total total, Term x) { return total + lift(x); }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_sum<leaf_size>([&](int i) { return lift(x[i]); });
  }

  template <class Out>
  static Out finish(Total total, i64 count) {
    if (Ending == Finish::divide_by_count && count > 0) {
      // A division of 128 bits is several times slower.
      total = total == i64(total) ? i64(total) / count : total / count;
    }
    return saturate<Out>(total);
  }
};

/// A scatter's mean, which ONNX rounds toward negative infinity.
template <class Integer>
struct FlooredMean : ExactSum<Integer, TermOf::value, Finish::divide_by_count> {
  template <class Out>
  static Out finish(i128 total, i64 count) {
    return FlooredMean::ExactSum::template finish<Out>(total < 0 ? total - (count - 1) : total,
                                                       count);
  }
};

template <class Integer>
struct ExactProduct : BasicRule {
  using Term = Integer;
  struct Total {
    u64 magnitude;
    u64 negative;
  };

  static Term neutral() { return 1; }
  static Total identity() { return {1, 0}; }
  static Total combine(Total left, Total right) {
    return {saturating_product(left.magnitude, right.magnitude), left.negative ^ right.negative};
  }
  static Total lift(Term x) { return {magnitude_of(x), is_signed<Integer> && x < Integer(0)}; }
  static Total step(Total total, Term x) { return combine(total, lift(x)); }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_total<ExactProduct, leaf_size>([&](int i) { return lift(x[i]); });
  }

  template <class Out>
  static Out finish(Total total, i64) {
    return saturate<Out>(total.negative != 0 ? -i128(total.magnitude) : i128(total.magnitude));
  }
};
