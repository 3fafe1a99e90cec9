// The reduce kernels: rows into the carries of their columns. A `Reduction` is a rule of
// rules-inl.hpp, a `term` that each element goes through first, and a `result`.

#if defined(UPSWEEP_CPU_REDUCE) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_REDUCE
#undef UPSWEEP_CPU_REDUCE
#else
#define UPSWEEP_CPU_REDUCE
#endif

#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// With NaN as the least of all, and -0 below +0.
template <class T>
struct Least {
  using Lane = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();

  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Min(a, b);
    } else {
      // Where neither is less both stay, and their OR keeps a NaN or the sign of a zero.
      return hn::Or(lesser_or_second(a, b), lesser_or_second(b, a));
    }
  }
};

struct AsItIs {
  template <class Lane, class T>
  static HWY_INLINE Vector<Lane> load(const T* x) {
    return load_as<Lane>(x);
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

/// A rule that takes each term relative to its carry.
template <class Rule>
concept Shifts = Rule::shifts;

/// A rule that must see a chain's greatest term before it takes any.
template <class Rule>
concept NeedsPeak = Rule::needs_peak;

/// With `Rule::Careful`. Lanes that did not stray must get the same bits from it, since those that
/// did may lie past the tile's edge.
template <class Rule, class Term, class T, int vectors>
void fold_carefully(const Tile& tile, std::int64_t column, std::int64_t gap,
                    std::int64_t carry_gap);

/// Folds `vectors` vectors of columns side by side, which hides the latency of each chain.
template <class Rule, class Term, class T, int vectors>
HWY_INLINE void fold_columns(const Tile& tile, std::int64_t column, std::int64_t gap,
                             std::int64_t carry_gap) {
  using Lane = typename Rule::Lane;
  using Carry = typename Rule::Carry;
  constexpr std::int64_t n = lanes_of<Lane>;
  const T* x = elements<T>(tile.x) + column;
  Prefetcher prefetcher(tile.ahead, gap == n ? column : column * vectors, vectors * n, tile.rows);
  RangeWatch<Rule> watch;
  Carry carries[vectors];
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    carries[v] =
        tile.fresh ? Rule::identity() : load_pack<Carry>(tile.carries, column + v * carry_gap);
  }
  if constexpr (Speculative<Rule> && Shifts<Rule>) {
    auto shifts = carries[0].at[2];
    HWY_UNROLL(3)
    for (int v = 1; v < vectors; ++v) shifts = hn::Or(shifts, carries[v].at[2]);
    if (!Rule::worth_trying(tile, x, shifts)) {
      return fold_carefully<Rule, Term, T, vectors>(tile, column, gap, carry_gap);
    }
  }
  for (std::int64_t row = 0; row < tile.rows;) {
    const std::int64_t end = std::min(tile.rows, row + Rule::chain);
    if constexpr (NeedsPeak<Rule>) {
      Vector<Lane> peaks[vectors];
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) peaks[v] = splat(std::numeric_limits<Lane>::lowest());
      HWY_UNROLL(2)
      for (std::int64_t at = row; at < end; ++at) {
        HWY_UNROLL(4)
        for (int v = 0; v < vectors; ++v) {
          peaks[v] = hn::Max(load_as<Lane>(x + at * tile.x_pitch + v * gap), peaks[v]);
        }
      }
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) carries[v] = Rule::prepare(carries[v], peaks[v]);
    }
    typename Rule::Local locals[vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) locals[v] = Rule::open(carries[v]);
    for (; row < end; ++row) {
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        const auto term = Term::template load<Lane>(x + row * tile.x_pitch + v * gap);
        if constexpr (Shifts<Rule>) {
          locals[v] = Rule::take(locals[v], term, carries[v]);
        } else {
          locals[v] = Rule::combine(locals[v], Rule::lift(term));
          watch.see(locals[v]);
        }
        if (v * n * sizeof(T) % 64 == 0) prefetcher.fetch(v * n * sizeof(T));
      }
      prefetcher.advance();
    }
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) {
      carries[v] = Rule::close(carries[v], locals[v]);
      if constexpr (Shifts<Rule>) watch.see({carries[v].at[0]});
    }
  }
  if constexpr (Speculative<Rule>) {
    if (HWY_UNLIKELY(watch.tripped(hn::FirstN(Tag<Lane>(), n)))) {
      return fold_carefully<Rule, Term, T, vectors>(tile, column, gap, carry_gap);
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) store_pack(carries[v], tile.carries, column + v * carry_gap);
}

template <class Rule, class Term, class T, int vectors>
HWY_NOINLINE void fold_carefully(const Tile& tile, std::int64_t column, std::int64_t gap,
                                 std::int64_t carry_gap) {
  fold_columns<typename Rule::Careful, Term, T, vectors>(tile, column, gap, carry_gap);
}

template <class Rule, class Term, class T>
HWY_NOINLINE void fold_rows(const ReduceTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  constexpr int vectors = ReduceTile::most_sheets;
  const ReduceTile tile = given;
  const std::int64_t step = tile.sheets ? n : vectors * n;
  std::int64_t column = 0;
  for (; column + step - n < tile.width; column += step) {
    fold_columns<Rule, Term, T, vectors>(tile, column, tile.sheets ? tile.sheet_pitch : n,
                                         tile.sheets ? tile.sheet_carries : n);
  }
  for (; column < tile.width; column += n) fold_columns<Rule, Term, T, 1>(tile, column, 0, 0);
}

template <class Rule, class Term, class T>
void fold(const ReduceTile& tile) {
  using Lane = typename Rule::Lane;
  using Carry = typename Rule::Carry;
  fold_rows<Rule, Term, T>(tile);
  if (tile.tail == 0) return;

  // The tail's last vector folds more than it should: those carries are put back.
  const int sheets = tile.sheets ? ReduceTile::most_sheets : 1;
  const std::int64_t edge = tile.tail / lanes_of<Lane> * lanes_of<Lane>;
  Carry before[ReduceTile::most_sheets];
  for (int i = 0; i < sheets; ++i) {
    before[i] = load_pack<Carry>(tile.carries, edge + i * tile.sheet_carries);
  }
  ReduceTile last = tile;
  last.x += tile.rows * tile.x_pitch * sizeof(T);
  last.rows = 1;
  last.width = tile.tail;
  last.fresh = false;
  last.ahead.element_bytes = 0;
  fold_rows<Rule, Term, T>(last);
  const auto valid = hn::FirstN(Tag<Lane>(), tile.tail - edge);
  for (int i = 0; i < sheets; ++i) {
    const std::int64_t at = edge + i * tile.sheet_carries;
    store_pack(select(valid, load_pack<Carry>(tile.carries, at), before[i]), tile.carries, at);
  }
}

template <class Rule, class Term, class T>
void sweep(const ReduceTile& given, Carries spare) {
  using Lane = typename Rule::Lane;
  using Carry = typename Rule::Carry;
  using Local = typename Rule::Local;
  constexpr std::int64_t n = lanes_of<Lane>;
  constexpr std::int64_t line = std::max<std::int64_t>(n, 64 / sizeof(T));
  constexpr std::uintptr_t lead = 4 * KiB;
  const ReduceTile tile = given;
  const T* const first_row = elements<T>(tile.x);
  const auto carry_at = [&](std::int64_t column) HWY_ATTR __attribute__((always_inline)) {
    return tile.fresh ? Rule::identity() : load_pack<Carry>(tile.carries, column);
  };
  if constexpr (Shifts<Rule>) {
    if (!Rule::worth_trying(tile, first_row, carry_at(0).at[2]))
      return fold_rows<Rule, Term, T>(tile);
  }
  for (std::int64_t column = 0; column < tile.width; column += n) {
    store_pack(Rule::open(carry_at(column)), spare, column);
  }
  RangeWatch<Rule> watch;
  const T* x = first_row;
  const auto take = [&](std::int64_t column) HWY_ATTR __attribute__((always_inline)) {
    Local local = load_pack<Local>(spare, column);
    const auto term = Term::template load<Lane>(x + column);
    if constexpr (Shifts<Rule>) {
      local = Rule::take(local, term, Rule::identity());
    } else {
      local = Rule::combine(local, Rule::lift(term));
      watch.see(local);
    }
    store_pack(local, spare, column);
  };
  for (std::int64_t row = 0; row < tile.rows; ++row, x += tile.x_pitch) {
    std::int64_t column = 0;
    for (; column + 2 * line <= tile.width; column += 2 * line) {
      prefetch_address(reinterpret_cast<std::uintptr_t>(x + column) + lead);
      prefetch_address(reinterpret_cast<std::uintptr_t>(x + column + line) + lead);
      HWY_UNROLL(8)
      for (std::int64_t at = 0; at < 2 * line; at += n) take(column + at);
    }
    for (; column < tile.width; column += n) {
      prefetch_address(reinterpret_cast<std::uintptr_t>(x + column) + lead);
      take(column);
    }
  }
  if constexpr (Speculative<Rule> && !Shifts<Rule>) {
    if (watch.tripped(hn::FirstN(Tag<Lane>(), n))) return fold_rows<Rule, Term, T>(tile);
  }
  for (std::int64_t column = 0; column < tile.width; column += n) {
    const Carry before = carry_at(column);
    const Carry carry = Rule::close(before, load_pack<Local>(spare, column));
    if constexpr (Shifts<Rule>) {
      RangeWatch<Rule> own;
      own.see({carry.at[0]});
      if (own.tripped(hn::FirstN(Tag<Lane>(), n)) ||
          !Rule::worth_trying(tile, first_row + column, before.at[2])) {
        fold_carefully<Rule, Term, T, 1>(tile, column, 0, 0);
        continue;
      }
    }
    store_pack(carry, tile.carries, column);
  }
}

/// A survey would read each row twice, and a short chain would spend its time opening and closing.
template <class Rule, class Term, class T>
constexpr decltype(ReduceKernels::sweep) sweep_if_any() {
  if constexpr (!NeedsPeak<Rule> && Rule::chain >= 16) return sweep<Rule, Term, T>;
  return nullptr;
}

template <class Rule, class Result>
void finish(std::byte* results, Carries carries, std::int64_t width, const Ending& given) {
  using Lane = typename Rule::Lane;
  const Ending ending = given;
  for (std::int64_t column = 0; column < width; column += lanes_of<Lane>) {
    const auto carry = load_pack<typename Rule::Carry>(carries, column);
    hn::StoreU(bits_as<Lane>(Result::template of<Rule>(carry, ending)), Tag<Lane>(),
               elements<Lane>(results) + column);
  }
}

/// An exponential, or two conversions, for each term.
template <class Rule, class T>
inline constexpr bool heavy = Shifts<Rule> || sizeof(typename Rule::Lane) > 2 * sizeof(T);

template <class Rule, class Term, class T, class Result>
inline constexpr ReduceKernels reduce_kernels{
    carry_kernels<Rule>,           Rule::chain,         heavy<Rule, T>, fold<Rule, Term, T>,
    sweep_if_any<Rule, Term, T>(), finish<Rule, Result>};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
