// The reductions of floats.

#include "cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/reduce_float.cpp"
#include <hwy/foreach_target.h>
// Must follow the above.
#include <hwy/contrib/math/math-inl.h>

#include <numbers>

#include "cpu/simd/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

using ops::Rule;

struct Magnitude {
  template <class Lane, class T>
  static HWY_INLINE Vector<Lane> load(const T* x) {
    return hn::Abs(load_as<Lane>(x));
  }
};

struct Square {
  template <class Lane, class T>
  static HWY_INLINE Vector<Lane> load(const T* x) {
    const auto v = load_as<Lane>(x);
    return hn::Mul(v, v);
  }
};

/// Highway's, extended to zero, infinity, NaN and below zero.
template <class V>
HWY_NOINLINE V logarithm(V v) {
  const hn::DFromV<V> d;
  const auto at_edge = hn::IfThenElse(hn::Eq(v, hn::Zero(d)), hn::Neg(hn::Inf(d)), hn::NaN(d));
  const auto finite = hn::IfThenElse(hn::Gt(v, hn::Zero(d)), hn::Log(d, v), at_edge);
  return hn::IfThenElse(hn::Eq(v, hn::Inf(d)), v, finite);
}

HWY_INLINE Vector<double> exponential(Vector<double> x) { return hn::Exp(Tag<double>(), x); }

/// For x up to 88, within 4 ulp where it is not tiny, in half the steps of Highway's.
HWY_INLINE Vector<float> exponential(Vector<float> x) {
  const auto magic = splat(0x1p23F + 127);  // Leaves the biased exponent in the low bits.
  const auto whole = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), magic);
  const auto rest = hn::NegMulAdd(hn::Sub(whole, magic), splat(std::numbers::ln2_v<float>), x);
  // A least-squares fit of exp on ±ln(2)/2.
  auto series = splat(0.00826139376F);
  HWY_UNROLL(5)
  for (const float coefficient : {0.0418991931F, 0.1666812F, 0.499991387F, 0.999999523F, 1.0F}) {
    series = hn::MulAdd(series, rest, splat(coefficient));
  }
  const auto power = bits_as<float>(hn::ShiftLeft<23>(bits_as<std::uint32_t>(whole)));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87.0F)), hn::Mul(series, power));
}

/// Σ exp(x - shift) as a compensated sum, and the shift. That follows the greatest term, but only
/// by steps of more than 1: rescaling rounds, and so it cannot happen to the same terms for ever.
template <class T>
struct SumOfExponentials : TwoLevels<Add<T>, 3, 32> {
  using Sum = CompensatedSum<T>;
  using Local = Pack<T, 1>;
  using Carry = Pack<T, 3>;
  using V = Vector<T>;
  static constexpr bool surveys = true;

  static HWY_INLINE Carry identity() {
    return {splat(T{0}), splat(T{0}), splat(std::numeric_limits<T>::lowest())};
  }
  static HWY_INLINE Carry prepare(Carry carry, V peak) {
    const auto rises = hn::Gt(peak, hn::Add(carry.at[2], splat(T{1})));
    if (hn::AllFalse(Tag<T>(), rises)) return carry;
    const V finite = hn::Min(peak, splat(std::numeric_limits<T>::max()));
    return shifted(carry, hn::IfThenElse(rises, finite, carry.at[2]));
  }
  static HWY_INLINE Local lift(V x, const Carry& carry) { return {exp(hn::Sub(x, carry.at[2]))}; }
  static HWY_INLINE Carry close(Carry carry, Local local) {
    const auto sum = Sum::close({carry.at[0], carry.at[1]}, local);
    return {sum.at[0], sum.at[1], carry.at[2]};
  }
  static HWY_INLINE Carry merge(Carry a, Carry b) {
    a = prepare(a, b.at[2]);
    return close(a, {shifted(b, a.at[2]).at[0]});
  }
  static HWY_INLINE V value(Carry carry) { return hn::Add(logarithm(carry.at[0]), carry.at[2]); }

 private:
  /// Above the shift's slack there are only infinity and NaN, which stay.
  static HWY_INLINE V exp(V x) { return hn::IfThenElse(hn::Le(x, splat(T{4})), exponential(x), x); }
  static HWY_NOINLINE V scale_of(V from, V to) { return exp(hn::Sub(from, to)); }
  static HWY_INLINE Carry shifted(Carry carry, V shift) {
    const V scale = scale_of(carry.at[2], shift);
    const V sum = hn::Mul(carry.at[0], scale);
    return {hn::IfThenElse(hn::IsInf(carry.at[0]), carry.at[0], sum), hn::Mul(carry.at[1], scale),
            shift};
  }
};

struct FloatResult {
  template <class R, class T = typename R::Lane>
  static HWY_INLINE Vector<T> of(typename R::Carry carry, const Ending& ending) {
    auto v = R::value(carry);
    if (ending.length == 0) v = hn::Add(v, splat(T{0}));  // An empty sum is +0.
    switch (ending.rule) {
      case Rule::max: return Mirrored::mirror(v);
      case Rule::mean: return hn::Div(v, splat(static_cast<T>(ending.length)));
      case Rule::l2: return hn::Sqrt(v);
      case Rule::log_sum: return logarithm(v);
      default: return v;
    }
  }
};

template <class T, class R, class Term = AsItIs>
constexpr const ReduceKernels& kernels = reduce_kernels<R, Term, T, FloatResult>;

template <class T, class Sum, class Product>
const ReduceKernels& find_for(Rule rule) {
  using Extreme = Plain<Least<typename Sum::Lane>>;
  switch (rule) {
    case Rule::product: return kernels<T, Product>;
    case Rule::min: return kernels<T, Extreme>;
    case Rule::max: return kernels<T, Extreme, Mirrored>;
    case Rule::l1: return kernels<T, Sum, Magnitude>;
    case Rule::l2:
    case Rule::sum_square: return kernels<T, Sum, Square>;
    default: return kernels<T, Sum>;
  }
}

template <class T, class Product>
const ReduceKernels& find_for(Rule rule, bool serial) {
  if (rule == Rule::log_sum_exp) return kernels<T, SumOfExponentials<T>>;
  return serial ? find_for<T, Plain<Add<T>>, Plain<Multiply<T>>>(rule)
                : find_for<T, CompensatedSum<T>, Product>(rule);
}

// Float64 has the range for 6 factors of float32 or 40 of float16, and float32 for 5 of float16.
const ReduceKernels& find(const ops::ReduceProblem& p, DType input) {
  using hwy::float16_t;
  if (input == DType::float32) return find_for<float, ChainedProduct<double, 6>>(p.rule, p.serial);
  if (input == DType::float64) return find_for<double, ScaledProduct<double>>(p.rule, p.serial);
  if (p.rule == Rule::product && p.length <= float32_product_limit) {
    return kernels<float16_t, ChainedProduct<float, 5>>;
  }
  return find_for<float16_t, CompensatedSum<float>, ChainedProduct<double, 40>>(p.rule);
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(problem, input)
const ReduceKernels& float_reduce_kernels(Isa isa, const ops::ReduceProblem& problem, DType input) {
  UPSWEEP_DISPATCH();
}

}  // namespace upsweep::cpu::simd
#endif
