// The reductions of floats.

#include <functional>

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/reduce_float.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/exponentials-inl.hpp"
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

/// The terms of the second sum of a mean or a logarithm, as ops/order.hpp defines them.
struct ScaledDown {
  template <class Lane, class T>
  static HWY_INLINE Vector<Lane> load(const T* x) {
    const auto v = load_as<Lane>(x);
    const auto tiny = hn::Lt(hn::Abs(v), splat(Lane{ops::least_scaled_term}));
    return hn::Mul(hn::IfThenZeroElse(tiny, v), splat(Lane{ops::overflow_scale}));
  }
};

/// Blue's method for a norm whose plain sum of squares is out of range: one sum is scaled down, and
/// one up. The second overflows unless the plain sum is tiny.
template <class T>
struct ScaledSquares : Commutative<ScaledSquares<T>, Pack<T, 2>> {
  using Node = Pack<T, 2>;
  using V = Vector<T>;
  static constexpr T scale = sizeof(T) == 4 ? 0x1p90 : 0x1p600;
  /// Below this, a plain sum may have lost terms that count.
  static constexpr T least_plain_sum = sizeof(T) == 4 ? 0x1p-64 : 0x1p-512;
  /// Smaller terms do not count in a sum that overflowed, and would be slow subnormals there.
  static constexpr T least_large_term = sizeof(T) == 4 ? 0x1p27 : 0x1p89;

  static HWY_INLINE Node identity() { return {splat(T{0}), splat(T{0})}; }
  static HWY_INLINE Node lift(V v) {
    const auto small = hn::Lt(hn::Abs(v), splat(least_large_term));
    const V down = hn::Mul(hn::IfThenZeroElse(small, v), splat(1 / scale));
    const V up = hn::Mul(v, splat(scale));
    return {hn::Mul(down, down), hn::Mul(up, up)};
  }
  static HWY_INLINE Node combine(Node a, Node b) {
    return {hn::Add(a.at[0], b.at[0]), hn::Add(a.at[1], b.at[1])};
  }
  /// The norm.
  static HWY_INLINE V value(Node node) {
    return hn::IfThenElse(hn::IsFinite(node.at[1]), hn::Div(hn::Sqrt(node.at[1]), splat(scale)),
                          hn::Mul(hn::Sqrt(node.at[0]), splat(scale)));
  }
};

struct FloatResult {
  template <class R, class T = typename R::Lane>
  static HWY_INLINE Vector<T> of(typename R::Node total, const Ending& ending) {
    auto v = R::value(total);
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

struct SumResult : FloatResult {
  template <class V, class T = hn::TFromV<V>>
  static HWY_INLINE auto is_doubtful(V sum, const Ending& ending) {
    const bool norm = ops::traits_of(ending.rule).finish == ops::Finish::square_root;
    const T least = norm ? ScaledSquares<T>::least_plain_sum : 0;
    return hn::Or(hn::Not(hn::IsFinite(sum)), hn::Lt(hn::Abs(sum), splat(least)));
  }
};

struct ScaledSumResult : SumResult {
  template <class R, class T = typename R::Lane>
  static HWY_INLINE Vector<T> of(typename R::Node total, const Ending& ending) {
    const auto sum = R::value(total);
    switch (ops::traits_of(ending.rule).finish) {
      case ops::Finish::none:
      case ops::Finish::square_root: break;
      case ops::Finish::divide_by_count: {
        // Only rounding can take the mean of finite values past the greatest one.
        const auto most = splat(std::numeric_limits<T>::max());
        const auto mean = hn::Div(FloatResult::of<R>(total, ending), splat(T{ops::overflow_scale}));
        return hn::IfThenElse(hn::IsFinite(sum), hn::Clamp(mean, hn::Neg(most), most), mean);
      }
      case ops::Finish::logarithm:
        return hn::Sub(logarithm(sum), logarithm(splat(T{ops::overflow_scale})));
    }
    return sum;
  }
};

template <class E, class R, class Term = AsItIs>
constexpr const ReduceKernels& kernels = reduce_kernels<R, Term, E, FloatResult>;

/// The pairwise tree for elements that lie apart. `Op` adds or multiplies.
template <class E, class Op, class T = typename Op::Lane>
class StridedTree {
  using Combine = std::conditional_t<std::is_same_v<Op, Add<T>>, std::plus<>, std::multiplies<>>;

 public:
  static void total(std::byte* to, const std::byte* x, std::int64_t count, std::int64_t step) {
    T levels[64];
    take<block_height>(levels, elements<E>(x), 0, count, step);
    auto bits = static_cast<std::uint64_t>(count);
    T all = levels[std::countr_zero(bits)];
    while ((bits &= bits - 1) != 0) all = Combine()(levels[std::countr_zero(bits)], all);
    *elements<T>(to) = all;
  }

 private:
  static constexpr int block_height = 7;

  /// Enters the elements from `at` in the levels, in subtrees of that height and then lower ones.
  template <int height>
  static HWY_INLINE void take(T* levels, const E* x, std::int64_t at, std::int64_t count,
                              std::int64_t step) {
    for (; at + (1 << height) <= count; at += 1 << height) {
      T node = height == block_height ? block(x + at * step, step, at + (1 << height) == count)
                                      : subtree<std::min(height, 4)>(x + at * step, step);
      int level = height;
      for (; (at >> level & 1) != 0; ++level) node = Combine()(levels[level], node);
      levels[level] = node;
    }
    if constexpr (height > 0) take<std::min(height - 1, 4)>(levels, x, at, count, step);
  }

  static HWY_INLINE T block(const E* x, std::int64_t step, bool is_last) {
    // Vectors also read the gap after the block's last element, so another must follow.
    if constexpr (std::is_same_v<E, T>) {
      if (step == 2 && !is_last) return block_by_vectors(x);
    }
    // A short loop has the same few loads each time, whose stride the CPU's prefetcher can follow.
    T leaves[1 << (block_height - 3)];
    HWY_UNROLL(1)
    for (T& leaf : leaves) {
      if constexpr (sizeof(E) == 8) {
        prefetch_address(reinterpret_cast<std::uintptr_t>(x) + 64 * step * sizeof(E));
        prefetch_address(reinterpret_cast<std::uintptr_t>(x) + 68 * step * sizeof(E));
      }
      leaf = subtree<3>(x, step);
      x += 8 * step;
    }
    return subtree<block_height - 3>(leaves, 1);
  }

  static HWY_INLINE T block_by_vectors(const T* x) {
    constexpr int height = block_height + 1 - hwy::CeilLog2(lanes_of<T>);
    return total_of_lanes<Op, height>(vectors<height>(x));
  }

  /// Pairs 2^`height` vectors as the trees of fold-inl.hpp do, but the first step drops the gaps.
  template <int height>
  static HWY_INLINE Pack<T, 1> vectors(const T* x) {
    if constexpr (height == 1) {
      return alternate<0, false>(Pack<T, 1>{load_as<T>(x)}, {load_as<T>(x + lanes_of<T>)});
    } else {
      const Pack<T, 1> left = vectors<height - 1>(x);
      return pair_neighbours<Op, height - 1>(
          left, vectors<height - 1>(x + (lanes_of<T> << (height - 1))));
    }
  }

  template <int height, class Term>
  static HWY_INLINE T subtree(const Term* x, std::int64_t step) {
    if constexpr (height == 0) {
      return *x;
    } else {
      // As arguments, GCC would load the right half first, which misleads the CPU's prefetcher.
      const T left = subtree<height - 1>(x, step);
      return Combine()(left, subtree<height - 1>(x + (step << (height - 1)), step));
    }
  }
};

/// Float16 is converted faster in vectors, so it gets none.
template <class E, class Op>
constexpr ReduceKernels with_strided_tree(ReduceKernels made) {
  if constexpr (sizeof(E) > 2) made.total_apart = StridedTree<E, Op>::total;
  return made;
}

template <class E, class T>
constexpr ReduceKernels plain_products =
    with_strided_tree<E, Multiply<T>>(kernels<E, Plain<Multiply<T>>>);

template <class T>
void split_exponents(Carries products, std::int64_t width) {
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    const auto product = load_pack<Pack<T, 1>>(products, column).at[0];
    store_pack(ScaledProduct<T>::lift(product), products, column);
  }
}

template <class E, class T>
constexpr ReduceKernels scaled_products = [] {
  ReduceKernels made = reduce_kernels<ScaledProduct<T>, AsItIs, E, FloatResult>;
  made.plain = &plain_products<E, T>;
  made.lift = split_exponents<T>;
  return made;
}();

/// A sum with the `Second` rule and term for its retry. Sums of float16 cannot leave the range.
template <class E, class Sum, class Term, class Second, class SecondTerm>
constexpr const ReduceKernels& with_retry() {
  if constexpr (sizeof(E) == 2) {
    return kernels<E, Sum, Term>;
  } else {
    return reduce_kernels<Sum, Term, E, SumResult,
                          &reduce_kernels<Second, SecondTerm, E, ScaledSumResult>>;
  }
}

template <class E, class T>
const ReduceKernels& sums(Rule rule) {
  using Sum = Plain<Add<T>>;
  static constexpr ReduceKernels of_values =
      with_strided_tree<E, Add<T>>(with_retry<E, Sum, AsItIs, Sum, ScaledDown>());
  switch (ops::traits_of(rule).term) {
    case ops::Term::value: return of_values;
    case ops::Term::magnitude: return kernels<E, Sum, Magnitude>;
    case ops::Term::square: return with_retry<E, Sum, Square, ScaledSquares<T>, AsItIs>();
  }
  ops::fail_rule(rule);
}

/// For elements of type `E` in lanes of type `T`.
template <class E, class T>
const ReduceKernels& find_for(const ops::ReduceProblem& p) {
  switch (ops::traits_of(p.rule).combine) {
    case ops::Combine::add: return sums<E, T>(p.rule);
    case ops::Combine::multiply:
      if (p.serial) return plain_products<E, T>;
      return p.length <= ops::float32_product_limit ? scaled_products<E, T>
                                                    : scaled_products<E, double>;
    case ops::Combine::min: return kernels<E, Plain<Least<T>>>;
    case ops::Combine::max: return kernels<E, Plain<Least<T>>, Mirrored>;
    case ops::Combine::log_add_exp:
      if constexpr (sizeof(E) == sizeof(T)) return kernels<E, SumOfExponentials<T>>;
      break;
    case ops::Combine::argmin:
    case ops::Combine::argmax:
    case ops::Combine::affine:
    case ops::Combine::replace: break;
  }
  ops::fail_rule(p.rule);
}

const ReduceKernels& find(const ops::ReduceProblem& p, DType input) {
  switch (input) {
    case DType::float16: return find_for<hwy::float16_t, float>(p);
    case DType::float32: return find_for<float, float>(p);
    default: return find_for<double, double>(p);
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
