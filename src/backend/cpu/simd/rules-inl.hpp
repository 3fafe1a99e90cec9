// How scans and reductions accumulate. A rule works on two levels: a cheap `Local` takes up to
// `chain` terms, and is then closed into a `Carry`, which stays right at any length.
//
//   identity() -> Carry          merge(Carry, Carry) -> Carry     value(Carry) -> Vector
//   open(Carry) -> Local         lift(Vector) -> Local            combine(Local, Local) -> Local
//   close(Carry, Local) -> Carry
// and for scans:
//   seed(Vector) -> Carry        base(Carry)                      prefix(base, Local) -> Vector

#if defined(UPSWEEP_CPU_RULES) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_RULES
#undef UPSWEEP_CPU_RULES
#else
#define UPSWEEP_CPU_RULES
#endif

#include "backend/cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

template <class T>
struct Add {
  using Lane = T;
  static constexpr T identity = -T{0};
  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) { return hn::Add(a, b); }
};

template <class T>
struct Multiply {
  using Lane = T;
  static constexpr T identity = 1;
  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) { return hn::Mul(a, b); }
};

/// For a rule whose `Local` is its `Carry`.
template <class Rule, class State>
struct OneLevel {
  using Lane = typename State::Lane;
  using Local = State;
  using Carry = State;
  static constexpr bool commutes = true;
  static constexpr std::int64_t chain = std::int64_t{1} << 30;

  static HWY_INLINE State open(State carry) { return carry; }
  static HWY_INLINE State close(State, State local) { return local; }
  static HWY_INLINE State merge(State a, State b) { return Rule::combine(a, b); }
  static HWY_INLINE State seed(Vector<Lane> v) { return Rule::lift(v); }
  static HWY_INLINE int base(State) { return 0; }
  static HWY_INLINE Vector<Lane> prefix(int, State local) { return Rule::value(local); }

 private:
  OneLevel() = default;
  friend Rule;
};

/// The plain loop: for serial order, and for operations that do not round.
template <class Op, class T = typename Op::Lane>
struct Plain : OneLevel<Plain<Op>, Pack<T, 1>> {
  using State = Pack<T, 1>;

  static HWY_INLINE State identity() { return {splat(Op::identity)}; }
  static HWY_INLINE State lift(Vector<T> v) { return {v}; }
  static HWY_INLINE State combine(State a, State b) { return {Op::apply(a.at[0], b.at[0])}; }
  static HWY_INLINE Vector<T> value(State state) { return state.at[0]; }
};

/// For a rule whose `Local` is the plain loop, started afresh for each chain.
template <class Op, int planes, std::int64_t terms>
struct TwoLevels {
  using Lane = typename Op::Lane;
  using Local = Pack<Lane, 1>;
  using Carry = Pack<Lane, planes>;
  static constexpr bool commutes = true;
  static constexpr std::int64_t chain = terms;

  static HWY_INLINE Local open(Carry) { return Plain<Op>::identity(); }
  static HWY_INLINE Local lift(Vector<Lane> v) { return {v}; }
  static HWY_INLINE Local combine(Local a, Local b) { return Plain<Op>::combine(a, b); }
};

/// A sum with what its rounding lost. Chains of 32 leave half of the error bound for the merges.
template <class T>
struct CompensatedSum : TwoLevels<Add<T>, 2, 32> {
  using Local = Pack<T, 1>;
  using Carry = Pack<T, 2>;

  static HWY_INLINE Carry seed(Vector<T> v) { return {v, splat(-T{0})}; }
  static HWY_INLINE Carry identity() { return seed(splat(-T{0})); }
  static HWY_INLINE Carry close(Carry carry, Local local) {
    const auto term = hn::Add(local.at[0], carry.at[1]);
    const auto sum = hn::Add(carry.at[0], term);
    const auto lost = hn::Sub(term, hn::Sub(sum, carry.at[0]));
    return {sum, hn::IfThenElseZero(hn::Lt(hn::Abs(lost), hn::Inf(Tag<T>())), lost)};
  }
  static HWY_INLINE Carry merge(Carry a, Carry b) {
    return close({a.at[0], hn::Add(a.at[1], b.at[1])}, {b.at[0]});
  }
  static HWY_INLINE Vector<T> value(Carry carry) { return carry.at[0]; }
  static HWY_INLINE Vector<T> base(Carry carry) { return carry.at[0]; }
  static HWY_INLINE Vector<T> prefix(Vector<T> base, Local local) {
    return hn::Add(base, local.at[0]);
  }
};

/// A product as a mantissa and an exponent, which overflows only when it is read.
template <class T>
struct ScaledProduct : OneLevel<ScaledProduct<T>, Pack<T, 2>> {
  using Carry = Pack<T, 2>;
  using V = Vector<T>;

  /// Scales by a power of two, so zero, infinity and NaN stay what they are.
  static HWY_INLINE Carry normalize(V mantissa, V exponent) {
    const V greatest = bits_as<T>(splat(Bits{2 * bias - 1} << fraction));
    const auto power = bits_as<Bits>(hn::Min(hn::And(mantissa, hn::Inf(Tag<T>())), greatest));
    const V inverse = bits_as<T>(hn::Sub(splat(Bits{2 * bias} << fraction), power));
    const V biased = hn::Or(bits_as<T>(hn::ShiftRight<fraction>(power)), splat(magic - bias));
    return {hn::Mul(mantissa, inverse), hn::Add(exponent, hn::Sub(biased, splat(magic)))};
  }

  /// Two factors whose product is the value: no one number has the range.
  static HWY_INLINE Carry factors(Carry carry) {
    constexpr T limit = 2 * (bias - 2);
    const V exponent = hn::Clamp(carry.at[1], splat(-limit), splat(limit));
    const V half = hn::MulAdd(exponent, splat(T{0.5}), splat(magic));
    const V rest = hn::Add(hn::Sub(exponent, half), splat(2 * magic));
    return {hn::Mul(carry.at[0], power_of(half)), power_of(rest)};
  }

  static HWY_INLINE Carry identity() { return {splat(T{1}), splat(T{0})}; }
  static HWY_INLINE Carry lift(V v) { return normalize(v, splat(T{0})); }
  static HWY_INLINE Carry combine(Carry a, Carry b) {
    return normalize(hn::Mul(a.at[0], b.at[0]), hn::Add(a.at[1], b.at[1]));
  }
  static HWY_INLINE V value(Carry carry) {
    const Carry both = factors(carry);
    return hn::Mul(both.at[0], both.at[1]);
  }

 private:
  using Bits = hwy::MakeUnsigned<T>;
  static constexpr int fraction = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  /// Added to a whole number, this leaves it in the low bits as a biased exponent.
  static constexpr T magic = (Bits{1} << fraction) + bias;

  static HWY_INLINE V power_of(V with_magic) {
    return bits_as<T>(hn::ShiftLeft<fraction>(bits_as<Bits>(with_magic)));
  }
};

/// The same with plain products in between, for chains that are known to stay in range.
template <class T, std::int64_t terms>
struct ChainedProduct : TwoLevels<Multiply<T>, 2, terms> {
  using Scaled = ScaledProduct<T>;
  using V = Vector<T>;
  using Local = Pack<T, 1>;
  using Carry = Pack<T, 2>;

  static HWY_INLINE Carry identity() { return Scaled::identity(); }
  static HWY_INLINE Carry seed(V v) { return Scaled::lift(v); }
  static HWY_INLINE Carry close(Carry carry, Local local) {
    return Scaled::normalize(hn::Mul(carry.at[0], local.at[0]), carry.at[1]);
  }
  static HWY_INLINE Carry merge(Carry a, Carry b) { return Scaled::combine(a, b); }
  static HWY_INLINE V value(Carry carry) { return Scaled::value(carry); }
  static HWY_INLINE Carry base(Carry carry) { return Scaled::factors(carry); }
  static HWY_INLINE V prefix(Carry factors, Local local) {
    return hn::Mul(hn::Mul(local.at[0], factors.at[0]), factors.at[1]);
  }
};

/// A rule that takes a short cut. Where `Rule::out_of_range` shows that it failed, another rule
/// does the work again.
template <class Rule>
concept Speculative = requires(typename Rule::Local local) { Rule::out_of_range(local); };

template <class T, std::int64_t terms = 16>
struct SpeculativeProduct : ChainedProduct<T, terms> {
  /// Less `least`, a number from there to below its inverse has no top bit in its exponent.
  static HWY_INLINE auto out_of_range(Pack<T, 1> local) {
    using Bits = hwy::MakeUnsigned<T>;
    constexpr T least = sizeof(T) == 4 ? 0x1p-64 : 0x1p-512;
    return hn::Sub(bits_as<Bits>(local.at[0]), bits_as<Bits>(splat(least)));
  }
};

/// In float64, for results of less range: those need no second factor to reach their limits.
struct WideProduct : SpeculativeProduct<double, 64> {
  static HWY_INLINE V base(Carry carry) { return value(carry); }
  static HWY_INLINE V prefix(V base, Local local) { return hn::Mul(base, local.at[0]); }
};

/// state = a * state + b, as the pair (a, b). A carry's b is the state itself.
template <class T, bool fused>
struct Affine : OneLevel<Affine<T, fused>, Pack<T, 2>> {
  using State = Pack<T, 2>;
  static constexpr bool commutes = false;
  static constexpr std::int64_t chain = 32;

  static HWY_INLINE State lift(Vector<T> b) { return {splat(T{1}), b}; }
  static HWY_INLINE State identity() { return lift(splat(-T{0})); }
  static HWY_INLINE State combine(State first, State then) {
    const auto b = fused ? hn::MulAdd(then.at[0], first.at[1], then.at[1])
                         : hn::Add(hn::Mul(then.at[0], first.at[1]), then.at[1]);
    return {hn::Mul(then.at[0], first.at[0]), b};
  }
  /// A decaying product can stick at the least subnormal, where some CPUs crawl.
  template <class V>
  static HWY_INLINE V flushed(V a) {
    const auto least = hn::Set(hn::DFromV<V>(), std::numeric_limits<T>::min());
    return hn::IfThenZeroElse(hn::Lt(hn::Abs(a), least), a);
  }
  static HWY_INLINE State close(State, State local) { return {flushed(local.at[0]), local.at[1]}; }
  static HWY_INLINE Vector<T> value(State state) { return state.at[1]; }
};

template <class Rule>
inline constexpr bool is_affine = !Rule::commutes;

/// Gathers the second highest bit of each `out_of_range`. It is nothing for a rule that is not
/// speculative.
template <class Rule, class T = typename Rule::Lane>
class RangeWatch {
 public:
  HWY_INLINE RangeWatch() : seen_(splat(Bits{0})) {}

  HWY_INLINE void see([[maybe_unused]] const typename Rule::Local& local) {
    if constexpr (Speculative<Rule>) seen_ = hn::Or(seen_, Rule::out_of_range(local));
  }

  HWY_INLINE bool tripped(hn::Mask<Tag<T>> valid) const {
    const auto out_of_range = hn::TestBit(seen_, splat(Bits{1} << (8 * sizeof(T) - 2)));
    return !hn::AllFalse(Tag<T>(), hn::And(valid, hn::RebindMask(Tag<T>(), out_of_range)));
  }

 private:
  using Bits = hwy::MakeUnsigned<T>;

  Vector<Bits> seen_;
};

template <class Rule>
void merge_carries(Carries earlier, Carries later, std::int64_t width) {
  using Carry = typename Rule::Carry;
  using T = typename Rule::Lane;
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    const auto first = load_pack<Carry>(earlier, column);
    Carry merged = Rule::merge(first, load_pack<Carry>(later, column));
    if (width - column < lanes_of<T>) {
      merged = select(hn::FirstN(Tag<T>(), width - column), merged, first);
    }
    store_pack(merged, earlier, column);
  }
}

template <class Rule, class T = typename Rule::Lane>
inline constexpr CarryKernels carry_kernels{dtype_of<T>, lanes_of<T>, Rule::Carry::planes,
                                            merge_carries<Rule>};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
