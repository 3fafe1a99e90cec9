// The reductions of integers: each gives the exact result, clamped once.

#include "backend/cpu/simd/targets.hpp"
#include "core/platform/int128.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/reduce_integer.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

using ops::Rule;
using Signed = std::int64_t;
using Unsigned = std::uint64_t;

/// For rules that work out their own result.
struct OwnResult {
  template <class R>
  static HWY_INLINE auto of(typename R::Node total, const Ending& ending) {
    return R::result(total, ending);
  }
};

template <class V, class T = hn::TFromV<V>>
HWY_INLINE V clamped(V v, const Ending& ending) {
  const auto lowest = static_cast<T>(std::is_signed_v<T> ? ending.lowest : 0);
  const auto room = static_cast<Unsigned>(std::numeric_limits<hwy::MakeSigned<T>>::max());
  const Unsigned highest = std::is_signed_v<T> ? std::min(ending.highest, room) : ending.highest;
  return hn::Clamp(v, splat(lowest), splat(static_cast<T>(highest)));
}

struct ClampedResult {
  template <class R>
  static HWY_INLINE auto of(typename R::Node total, const Ending& ending) {
    const auto v = R::value(total);
    return clamped(ending.rule == Rule::max ? Mirrored::mirror(v) : v, ending);
  }
};

/// A sum in 128 bits: the low half, then the high.
template <class T>
struct LongSum : Commutative<LongSum<T>, Pack<T, 2>> {
  using Node = Pack<T, 2>;
  using V = Vector<T>;
  static constexpr bool exact = true;

  static HWY_INLINE Node identity() { return {splat(T{0}), splat(T{0})}; }
  static HWY_INLINE Node lift(V v) { return {v, extension(v)}; }
  static HWY_INLINE Node combine(Node a, Node b) {
    const V low = hn::Add(a.at[0], b.at[0]);
    const auto carried = hn::Lt(bits_as<Unsigned>(low), bits_as<Unsigned>(b.at[0]));
    return {low, hn::Sub(hn::Add(a.at[1], b.at[1]),
                         bits_as<T>(hn::VecFromMask(Tag<Unsigned>(), carried)))};
  }
  static HWY_INLINE V result(Node sum, const Ending& ending) {
    if (ending.rule == Rule::mean && ending.length > 0) return mean(sum, ending.length);
    const V limit = hn::Xor(extension(sum.at[1]), splat(std::numeric_limits<T>::max()));
    return clamped(hn::IfThenElse(hn::Eq(sum.at[1], extension(sum.at[0])), sum.at[0], limit),
                   ending);
  }

 private:
  static HWY_INLINE V extension([[maybe_unused]] V v) {
    if constexpr (std::is_signed_v<T>) return hn::BroadcastSignBit(v);
    return splat(T{0});
  }

  static HWY_NOINLINE V mean(Node sum, std::int64_t length) {
    T low[lanes_of<T>];
    T high[lanes_of<T>];
    hn::StoreU(sum.at[0], Tag<T>(), low);
    hn::StoreU(sum.at[1], Tag<T>(), high);
    for (int i = 0; i < lanes_of<T>; ++i) {
      const Int128 total =
          Int128{static_cast<Signed>(high[i])} << 64 | static_cast<Unsigned>(low[i]);
      low[i] = total == low[i] ? low[i] / static_cast<T>(length) : static_cast<T>(total / length);
    }
    return hn::LoadU(Tag<T>(), low);
  }
};

/// For terms that are never negative.
struct SaturatingAdd {
  using Lane = Unsigned;
  static constexpr Unsigned identity = 0;
  static constexpr bool exact = true;
  static HWY_INLINE Vector<Unsigned> apply(Vector<Unsigned> a, Vector<Unsigned> b) {
    return hn::SaturatedAdd(a, b);
  }
};

struct Magnitude {
  template <class Lane, class T>
  static HWY_INLINE Vector<Unsigned> load(const T* x) {
    if constexpr (std::is_signed_v<T>) {
      return bits_as<Unsigned>(hn::Abs(load_as<Signed>(x)));
    } else {
      return load_as<Unsigned>(x);
    }
  }
};

struct SaturatedSquare {
  template <class Lane, class T>
  static HWY_INLINE Vector<Unsigned> load(const T* x) {
    const auto v = Magnitude::load<Lane>(x);
    const auto square = hn::MulEven(bits_as<std::uint32_t>(v), bits_as<std::uint32_t>(v));
    if constexpr (sizeof(T) == 4) return square;
    return hn::IfThenElse(hn::Eq(hn::ShiftRight<32>(v), splat(Unsigned{0})), square,
                          splat(~Unsigned{0}));
  }
};

/// A product in float64 is exact for as long as it fits 32 bits. NaN is 0 times an overflow.
struct ShortProduct : Plain<Multiply<double>> {
  static constexpr bool exact = true;

  static HWY_INLINE auto result(Node product, const Ending& ending) {
    const auto v = hn::IfThenZeroElse(hn::IsNaN(product.at[0]), product.at[0]);
    // Adding this leaves a small whole number in the low bits.
    const auto magic = splat(0x1.8p52);
    return hn::Sub(bits_as<Signed>(hn::Add(clamped(v, ending), magic)), bits_as<Signed>(magic));
  }
};

/// The product modulo 2^64, and an estimate in float64 that tells whether it wrapped.
template <class T>
struct LongProduct : Commutative<LongProduct<T>, Pack<T, 2>> {
  using Node = Pack<T, 2>;
  using V = Vector<T>;
  static constexpr bool exact = true;

  static HWY_INLINE Node identity() { return {splat(T{1}), bits_as<T>(splat(1.0))}; }
  static HWY_INLINE Node lift(V v) { return {v, bits_as<T>(hn::ConvertTo(Tag<double>(), v))}; }
  static HWY_INLINE Node combine(Node a, Node b) {
    return {hn::Mul(a.at[0], b.at[0]),
            bits_as<T>(hn::Mul(bits_as<double>(a.at[1]), bits_as<double>(b.at[1])))};
  }
  static HWY_INLINE V result(Node product, const Ending& ending) {
    const auto estimate = bits_as<double>(product.at[1]);
    const auto error = hn::AbsDiff(estimate, hn::ConvertTo(Tag<double>(), product.at[0]));
    const auto wrapped = hn::RebindMask(Tag<T>(), hn::Gt(error, splat(0x1p62)));
    const auto negative = hn::RebindMask(Tag<T>(), hn::IsNegative(estimate));
    const V limit = hn::IfThenElse(negative, splat(std::numeric_limits<T>::min()),
                                   splat(std::numeric_limits<T>::max()));
    return clamped(hn::IfThenElse(wrapped, limit, product.at[0]), ending);
  }
};

template <class T, class Sum>
const ReduceKernels& sums(Rule rule) {
  using Total = Plain<SaturatingAdd>;
  switch (ops::traits_of(rule).term) {
    case ops::Term::value: return reduce_kernels<Sum, AsItIs, T, OwnResult>;
    case ops::Term::magnitude: return reduce_kernels<Total, Magnitude, T, ClampedResult>;
    case ops::Term::square: return reduce_kernels<Total, SaturatedSquare, T, ClampedResult>;
  }
  ops::fail_rule(rule);
}

template <class T, class Sum, class Product>
const ReduceKernels& find_for(Rule rule) {
  switch (ops::traits_of(rule).combine) {
    case ops::Combine::add: return sums<T, Sum>(rule);
    case ops::Combine::multiply: return reduce_kernels<Product, AsItIs, T, OwnResult>;
    case ops::Combine::min: return reduce_kernels<Plain<Least<T>>, AsItIs, T, ClampedResult>;
    case ops::Combine::max: return reduce_kernels<Plain<Least<T>>, Mirrored, T, ClampedResult>;
    case ops::Combine::argmin:
    case ops::Combine::argmax:
    case ops::Combine::affine:
    case ops::Combine::replace:
    case ops::Combine::log_add_exp: break;
  }
  ops::fail_rule(rule);
}

const ReduceKernels& find(const ops::ReduceProblem& p, DType input) {
  const Rule rule = p.rule;
  if (input == DType::int32 && rule == Rule::sum && p.length >> 32 == 0) {
    return reduce_kernels<Plain<Add<Signed>>, AsItIs, std::int32_t, ClampedResult>;
  }
  switch (input) {
    case DType::int32: return find_for<std::int32_t, LongSum<Signed>, ShortProduct>(rule);
    case DType::int64: return find_for<Signed, LongSum<Signed>, LongProduct<Signed>>(rule);
    default: return find_for<Unsigned, LongSum<Unsigned>, LongProduct<Unsigned>>(rule);
  }
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(problem, input)
const ReduceKernels& integer_reduce_kernels(Isa isa, const ops::ReduceProblem& problem,
                                            DType input) {
  UPSWEEP_DISPATCH();
}

}  // namespace upsweep::cpu::simd
#endif
