// The reductions of floats.

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/reduce_float.cpp"
#include <hwy/foreach_target.h>
// Must follow the above.
#include <hwy/contrib/math/math-inl.h>

#include <numbers>

#include "backend/cpu/simd/reduce-inl.hpp"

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

/// sum + exp(x), for x that is at most 16, infinity or NaN.
HWY_NOINLINE Vector<double> add_exponential(Vector<double> sum, Vector<double> x) {
  return hn::Add(sum, hn::IfThenElse(hn::Le(x, splat(16.0)), hn::Exp(Tag<double>(), x), x));
}

/// The same, within 5 ulp where exp(x) is not tiny, in a third of the steps of Highway's.
HWY_INLINE Vector<float> add_exponential(Vector<float> sum, Vector<float> x) {
  // At these limits the power of two below has the bits of zero, and of infinity.
  x = lesser_or_second(splat(93.5F), greater_or_second(splat(-83.25F), x));
  const auto magic = splat(0x1p23F + 120);  // Leaves the biased exponent, less 7, in the low bits.
  const auto whole = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), magic);
  const auto rest = hn::NegMulAdd(hn::Sub(whole, magic), splat(std::numbers::ln2_v<float>), x);
  // A minimax fit of 2^7 exp on ±ln(2)/2. That scale saves the first multiplication.
  auto series = hn::Add(rest, splat(5.36424494F));
  HWY_UNROLL(4)
  for (const float coefficient : {21.3433437F, 63.9987831F, 127.999725F, 128.0F}) {
    series = hn::MulAdd(series, rest, splat(coefficient));
  }
  return hn::MulAdd(series, bits_as<float>(hn::ShiftLeft<23>(bits_as<std::uint32_t>(whole))), sum);
}

/// Σ exp(x - shift) as a compensated sum, and the shift. That follows the greatest term, but only
/// by steps of more than `slack`: rescaling rounds, and so it cannot happen to the same terms for
/// ever. If it `rests`, it is 0 wherever the sum has the range for that.
template <class T, bool rests = false>
struct SumOfExponentials : TwoLevels<Add<T>, 3, 32> {
  using Sum = CompensatedSum<T>;
  using Local = Pack<T, 1>;
  using Carry = Pack<T, 3>;
  using V = Vector<T>;
  static constexpr bool shifts = true;
  static constexpr bool needs_peak = true;
  static constexpr T slack = 10;
  /// Float32 holds the sum of 2^40 such terms, and what it drops beside the least does not count.
  static constexpr T least_at_rest = -37;
  static constexpr T most_at_rest = 56;

  static HWY_INLINE Carry identity() {
    return {splat(T{0}), splat(T{0}), splat(std::numeric_limits<T>::lowest())};
  }
  static HWY_INLINE Carry prepare(Carry carry, V peak) {
    V limit = hn::Add(carry.at[2], splat(slack));
    if (rests) limit = hn::IfThenElse(hn::Eq(carry.at[2], splat(T{0})), splat(most_at_rest), limit);
    const auto rises = hn::Gt(peak, limit);
    if (hn::AllFalse(Tag<T>(), rises)) return carry;
    V shift = hn::Min(peak, splat(std::numeric_limits<T>::max()));
    if (rests) shift = hn::IfThenZeroElse(within_rest(peak), shift);
    return shifted(carry, hn::IfThenElse(rises, shift, carry.at[2]));
  }
  static HWY_INLINE Local take(Local local, V x, const Carry& carry) {
    return {add_exponential(local.at[0], hn::Sub(x, carry.at[2]))};
  }
  static HWY_INLINE Carry close(Carry carry, Local local) {
    const auto sum = Sum::close({carry.at[0], carry.at[1]}, local);
    return {sum.at[0], sum.at[1], carry.at[2]};
  }
  static HWY_INLINE Carry merge(Carry a, Carry b) {
    if (hn::AllTrue(Tag<T>(), hn::Eq(a.at[2], b.at[2]))) return close(a, {b.at[0]});
    a = prepare(a, b.at[2]);
    return close(a, {shifted(b, a.at[2]).at[0]});
  }
  static HWY_INLINE V value(Carry carry) { return hn::Add(logarithm(carry.at[0]), carry.at[2]); }

  static HWY_INLINE auto within_rest(V x) {
    return hn::And(hn::Ge(x, splat(least_at_rest)), hn::Le(x, splat(most_at_rest)));
  }

 private:
  static HWY_INLINE Carry shifted(Carry carry, V shift) {
    // A sum at rest may be so large that it outlasts a factor which underflows: that goes in
    // halves.
    const V distance = hn::Mul(hn::Sub(carry.at[2], shift), splat(T{rests ? 0.5 : 1}));
    const V scale = add_exponential(splat(T{0}), distance);
    const auto scaled = [&](V v) HWY_ATTR
        __attribute__((always_inline)) { return hn::Mul(rests ? hn::Mul(v, scale) : v, scale); };
    return {hn::IfThenElse(hn::IsInf(carry.at[0]), carry.at[0], scaled(carry.at[0])),
            scaled(carry.at[1]), shift};
  }
};

/// Hopes that the shift is 0, and can stay so.
struct UnshiftedExponentials : SumOfExponentials<float, true> {
  using Careful = SumOfExponentials<float, true>;
  static constexpr bool needs_peak = false;

  static HWY_INLINE Carry identity() { return {splat(0.0F), splat(0.0F), splat(0.0F)}; }
  static HWY_INLINE Local take(Local local, V x, const Carry&) {
    return {add_exponential(local.at[0], x)};
  }
  static HWY_INLINE Carry close(Carry carry, Local local) {
    const V term = hn::Add(local.at[0], carry.at[1]);
    const V sum = hn::Add(carry.at[0], term);
    return {sum, hn::Sub(term, hn::Sub(sum, carry.at[0])), splat(0.0F)};
  }
  /// Where there is no shift yet, the first terms are only an omen, which saves a vain attempt.
  static HWY_INLINE bool worth_trying(const Tile& tile, const float* first_terms, V shift) {
    if (!tile.fresh) return hn::AllTrue(Tag<float>(), hn::Eq(shift, splat(0.0F)));
    return tile.rows > 0 && hn::AllTrue(Tag<float>(), within_rest(load_as<float>(first_terms)));
  }
  /// A sum from 2^-48 to below 2^80 shows that its greatest term is within rest.
  static HWY_INLINE auto out_of_range(Local sum) {
    return hn::Sub(bits_as<std::uint32_t>(sum.at[0]), bits_as<std::uint32_t>(splat(0x1p-48F)));
  }
};

template <class T>
struct Product : SpeculativeProduct<T> {
  struct Careful : ScaledProduct<T> {
    using Scaled = ScaledProduct<T>;
    static constexpr std::int64_t chain = SpeculativeProduct<T>::chain;

    static HWY_INLINE Pack<T, 2> open(Pack<T, 2>) { return Scaled::identity(); }
    static HWY_INLINE Pack<T, 2> close(Pack<T, 2> carry, Pack<T, 2> local) {
      return Scaled::combine(carry, local);
    }
  };
};

struct FloatResult {
  template <class R, class T = typename R::Lane>
  static HWY_INLINE Vector<T> of(typename R::Carry carry, const Ending& ending) {
    auto v = R::value(carry);
    if (ending.length == 0) v = hn::Add(v, splat(T{0}));  // An empty sum is +0.
    const ops::RuleTraits& traits = ops::traits_of(ending.rule);
    if (traits.combine == ops::Combine::max) v = Mirrored::mirror(v);
    switch (traits.finish) {
      case ops::Finish::none: break;
      case ops::Finish::divide_by_count: return hn::Div(v, splat(static_cast<T>(ending.length)));
      case ops::Finish::square_root: return hn::Sqrt(v);
      case ops::Finish::logarithm: return logarithm(v);
    }
    return v;
  }
};

template <class T, class R, class Term = AsItIs>
constexpr const ReduceKernels& kernels = reduce_kernels<R, Term, T, FloatResult>;

template <class T, class Sum>
const ReduceKernels& sums(Rule rule) {
  switch (ops::traits_of(rule).term) {
    case ops::Term::value: return kernels<T, Sum>;
    case ops::Term::magnitude: return kernels<T, Sum, Magnitude>;
    case ops::Term::square: return kernels<T, Sum, Square>;
  }
  ops::fail_rule(rule);
}

/// `Short` multiplies lanes of up to `float32_product_limit`, and `Long` the rest.
template <class T, class Short, class Long, class Lane = typename Short::Lane>
const ReduceKernels& find_for(const ops::ReduceProblem& p) {
  switch (ops::traits_of(p.rule).combine) {
    case ops::Combine::add:
      return p.serial ? sums<T, Plain<Add<Lane>>>(p.rule) : sums<T, CompensatedSum<Lane>>(p.rule);
    case ops::Combine::multiply:
      if (p.serial) return kernels<T, Plain<Multiply<Lane>>>;
      return p.length <= float32_product_limit ? kernels<T, Short> : kernels<T, Long>;
    case ops::Combine::min: return kernels<T, Plain<Least<Lane>>>;
    case ops::Combine::max: return kernels<T, Plain<Least<Lane>>, Mirrored>;
    case ops::Combine::log_add_exp:
      // Beside a float64 exponential, finding the peak costs nothing. In a tiny sequence, it makes
      // the result exactly the greatest term where the others do not count.
      if constexpr (std::is_same_v<T, float>) {
        if (p.length > 4) return kernels<T, UnshiftedExponentials>;
      }
      if constexpr (sizeof(T) == sizeof(Lane)) return kernels<T, SumOfExponentials<T>>;
      break;
    case ops::Combine::affine:
    case ops::Combine::replace: break;
  }
  ops::fail_rule(p.rule);
}

// Float64 has the range for 6 factors of float32 or 40 of float16, and float32 for 5 of float16.
const ReduceKernels& find(const ops::ReduceProblem& p, DType input) {
  switch (input) {
    case DType::float16:
      return find_for<hwy::float16_t, ChainedProduct<float, 5>, ChainedProduct<double, 40>>(p);
    case DType::float32: return find_for<float, Product<float>, ChainedProduct<double, 6>>(p);
    default: return find_for<double, Product<double>, Product<double>>(p);
  }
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
