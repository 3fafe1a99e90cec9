// The reduce kernels of a rule: its trees, a walk from left to right, and the step from totals to
// results, for which a `Result` has `of`, and perhaps `is_doubtful`.

#if defined(UPSWEEP_CPU_REDUCE) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_REDUCE
#undef UPSWEEP_CPU_REDUCE
#else
#define UPSWEEP_CPU_REDUCE
#endif

#include "backend/cpu/simd/fold-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// With NaN as the least of all, and -0 below +0.
template <class T>
struct Least {
  using Lane = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr bool exact = true;

  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Min(a, b);
    } else {
      // Where neither is less both stay, and their OR keeps a NaN or the sign of a zero.
      return hn::Or(lesser_or_second(a, b), lesser_or_second(b, a));
    }
  }
};

/// Turns the order round, so that the greatest is the least.
struct Mirrored {
  template <class V>
  static HWY_INLINE V mirror(V v) {
    if constexpr (std::is_integral_v<hn::TFromV<V>>) {
      return hn::Not(v);
    } else {
      return hn::Neg(v);
    }
  }

  template <class Lane, class T>
  static HWY_INLINE Vector<Lane> load(const T* x) {
    return mirror(load_as<Lane>(x));
  }
};

/// Walks down `vectors` vectors of columns side by side, which hides the latency of each. False,
/// with nothing stored, if the attempt fails.
template <class Rule, class Input, class Attempt, int vectors>
HWY_INLINE bool fold_side_by_side(const Tile& tile, std::int64_t column) {
  using T = typename Rule::Lane;
  using Fast = typename Attempt::Fast;
  constexpr std::int64_t n = lanes_of<T>;
  constexpr std::int64_t bytes = n * sizeof(typename Input::Element);
  Prefetcher prefetcher(tile.ahead, column, vectors * n, tile.rows);
  Attempt attempts[vectors];
  typename Fast::State states[vectors];
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    states[v] = attempts[v].begin(
        tile.position == 0 ? Rule::start()
                           : load_pack<typename Rule::State>(tile.carries, column + v * n));
  }
  for (std::int64_t row = 0; row < tile.rows; ++row, prefetcher.advance()) {
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) {
      const std::int64_t at = row * tile.x_pitch + column + v * n;
      states[v] = Fast::apply(states[v], Input::template load<Fast>(tile, at));
      attempts[v].see(states[v]);
      if (v * bytes % 64 == 0) prefetcher.fetch(v * bytes);
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    if (!attempts[v].holds(valid_lanes<T, false>(tile, column + v * n))) return false;
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    store_pack(attempts[v].end(states[v]), tile.carries, column + v * n);
  }
  return true;
}

template <class Rule, class Input>
void fold_in_order(const Tile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const Tile tile = given;
  for (std::int64_t column = 0; column < tile.width;) {
    const std::int64_t end = std::min(column + 4 * n, tile.width);
    if (end - column > 3 * n && fold_side_by_side<Rule, Input, FirstTry<Rule>, 4>(tile, column)) {
      column = end;
    }
    for (; column < end; column += n) {
      if constexpr (is_scaled<Rule>) {
        if (fold_side_by_side<Rule, Input, FirstTry<Rule>, 1>(tile, column)) continue;
      }
      fold_side_by_side<Rule, Input, Direct<Rule>, 1>(tile, column);
    }
  }
}

template <class Rule, class Result>
bool finish(std::byte* results, Carries totals, Carries first_try, std::int64_t width,
            const Ending& given) {
  using T = typename Rule::Lane;
  const Ending ending = given;
  bool doubtful = false;
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    const auto total = load_pack<typename Rule::Node>(totals, column);
    T* const to = elements<T>(results) + column;
    auto result = bits_as<T>(Result::template of<Rule>(total, ending));
    if constexpr (requires { Result::is_doubtful(result, ending); }) {
      const auto valid = hn::FirstN(Tag<T>(), std::min(width - column, lanes_of<T>));
      doubtful |= !hn::AllFalse(Tag<T>(), hn::And(valid, Result::is_doubtful(total.at[0], ending)));
      if (first_try.data != nullptr) {
        const auto first = load_pack<Pack<T, 1>>(first_try, column).at[0];
        result = hn::IfThenElse(Result::is_doubtful(first, ending), result, load_as<T>(to));
      }
    }
    hn::StoreU(result, Tag<T>(), to);
  }
  return doubtful;
}

template <class Rule, class Input>
inline constexpr ReduceKernels::Tree trees{fold_tree<Rule, Input, false>,
                                           fold_tree<Rule, Input, true>};

template <class Rule, class Term, class E, class Result, const ReduceKernels* retry = nullptr,
          class T = typename Rule::Lane>
inline constexpr ReduceKernels reduce_kernels{{dtype_of<T>, lanes_of<T>, Rule::Node::planes},
                                              fold_in_order<Rule, Elements<E, Term>>,
                                              trees<Rule, Elements<E, Term>>,
                                              trees<Rule, Totals<T>>,
                                              finish<Rule, Result>,
                                              retry};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
