// Logarithms, exponentials, and the rule that sums exponentials.

#if defined(UPSWEEP_CPU_EXPONENTIALS) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_EXPONENTIALS
#undef UPSWEEP_CPU_EXPONENTIALS
#else
#define UPSWEEP_CPU_EXPONENTIALS
#endif

#include <hwy/contrib/math/math-inl.h>

#include <numbers>

#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// Highway's, extended to zero, infinity, NaN and below zero.
template <class V>
HWY_NOINLINE V logarithm(V v) {
  const hn::DFromV<V> d;
  const auto at_edge = hn::IfThenElse(hn::Eq(v, hn::Zero(d)), hn::Neg(hn::Inf(d)), hn::NaN(d));
  const auto finite = hn::IfThenElse(hn::Gt(v, hn::Zero(d)), hn::Log(d, v), at_edge);
  return hn::IfThenElse(hn::Eq(v, hn::Inf(d)), v, finite);
}

/// ln(v), for a sum of exponentials, which is at least 1, or NaN. For 0 it gives no NaN.
HWY_INLINE Vector<double> logarithm_of_sum(Vector<double> v) { return logarithm(v); }

/// The same within 5 ulp, with no division and no edge to handle. A scan takes one for each result.
HWY_INLINE Vector<float> logarithm_of_sum(Vector<float> v) {
  // v is 2^power (1 + f), with 1 + f from 1/√2 to √2.
  const auto bits = bits_as<std::int32_t>(v);
  const auto power = hn::ShiftRight<23>(
      hn::Sub(bits, bits_as<std::int32_t>(splat(std::numbers::sqrt2_v<float> / 2))));
  const auto f = hn::Sub(bits_as<float>(hn::Sub(bits, hn::ShiftLeft<23>(power))), splat(1.0F));
  // A minimax fit of ln(1 + f) / f, by Horner's rule in f², whose chain is half as long. Its first
  // step turns a NaN, which f has lost, into NaN again.
  const auto square = hn::Mul(f, f);
  auto series =
      hn::MulAdd(f, splat(-0.100823723F), hn::MulAdd(v, splat(0.0F), splat(0.161805004F)));
  series = hn::MulAdd(series, square, hn::MulAdd(f, splat(-0.172432259F), splat(0.199068829F)));
  series = hn::MulAdd(series, square, hn::MulAdd(f, splat(-0.249712288F), splat(0.333347142F)));
  series = hn::MulAdd(series, square, hn::MulAdd(f, splat(-0.500003219F), splat(1.0F)));
  return hn::MulAdd(hn::ConvertTo(Tag<float>(), power), splat(std::numbers::ln2_v<float>),
                    hn::Mul(series, f));
}

/// exp(x), for x that is at most 0, or NaN.
HWY_NOINLINE inline Vector<double> exponential(Vector<double> x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Tag<double>(), x));
}

/// The same, within 5 ulp where it is not tiny, in a third of the steps of Highway's.
HWY_INLINE Vector<float> exponential(Vector<float> x) {
  x = greater_or_second(splat(-83.25F), x);  // There the power of two below has the bits of zero.
  const auto magic = splat(0x1p23F + 120);   // Leaves the biased exponent, less 7, in the low bits.
  const auto whole = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), magic);
  const auto rest = hn::NegMulAdd(hn::Sub(whole, magic), splat(std::numbers::ln2_v<float>), x);
  // A minimax fit of 2^7 exp on ±ln(2)/2. That scale saves the first multiplication.
  const auto square = hn::Mul(rest, rest);
  auto series = hn::MulAdd(hn::Add(rest, splat(5.36424494F)), square,
                           hn::MulAdd(rest, splat(21.3433437F), splat(63.9987831F)));
  series = hn::MulAdd(series, square, hn::MulAdd(rest, splat(127.999725F), splat(128.0F)));
  return hn::Mul(series, bits_as<float>(hn::ShiftLeft<23>(bits_as<std::uint32_t>(whole))));
}

/// The online softmax: a node is Σ exp(x - m), and the greatest term m.
template <class T>
struct SumOfExponentials : Commutative<SumOfExponentials<T>, Pack<T, 2>> {
  using Node = Pack<T, 2>;
  using V = Vector<T>;

  static HWY_INLINE Node identity() { return {splat(T{0}), hn::Neg(hn::Inf(Tag<T>()))}; }
  static HWY_INLINE Node lift(V v) { return {splat(T{1}), v}; }
  static HWY_INLINE Node combine(Node a, Node b) {
    const auto rises = hn::Lt(a.at[1], b.at[1]);
    // The difference of two like infinities would be NaN.
    const V gap = hn::IfThenZeroElse(hn::Eq(a.at[1], b.at[1]), hn::Sub(a.at[1], b.at[1]));
    const V weight = exponential(hn::Or(gap, hn::SignBit(Tag<T>())));
    return {hn::MulAdd(weight, hn::IfThenElse(rises, a.at[0], b.at[0]),
                       hn::IfThenElse(rises, b.at[0], a.at[0])),
            greater_or_second(b.at[1], a.at[1])};
  }
  static HWY_INLINE V value(Node node) { return hn::Add(logarithm_of_sum(node.at[0]), node.at[1]); }
};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
