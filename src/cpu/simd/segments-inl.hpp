// Scans a run of one lane by cutting it into a segment for each vector lane. That costs two
// transposes, and pays for rules whose scan within a vector costs more.

#if defined(UPSWEEP_CPU_SEGMENTS) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_SEGMENTS
#undef UPSWEEP_CPU_SEGMENTS
#else
#define UPSWEEP_CPU_SEGMENTS
#endif

#include "cpu/simd/blocks-inl.hpp"
#include "cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// Of a tile with one column, in every vector lane.
template <class Rule, class T = typename Rule::Lane>
HWY_INLINE Pack<T, 2> carry_of_lane(const ScanTile& tile) {
  if (tile.fresh) return Rule::identity();
  return {splat(*elements<T>(tile.carries.plane(0))), splat(*elements<T>(tile.carries.plane(1)))};
}

/// How a rule goes along segments: `identity`, `tidy` and `kept` within them; `bases` moves
/// the tile's carry on and gives what lies before each; `prefix` joins the two.
template <class Rule>
struct InSegments;

/// In float32 with what rounding loses, and only the totals in float64. For a float32 result that
/// is nearly as accurate as float64 throughout, and twice as fast.
template <>
struct InSegments<WideProduct> : HopefulProduct<float> {
  using State = Pack<float, 2>;

  static HWY_INLINE State identity() { return {splat(1.0F), splat(0.0F)}; }
  static HWY_INLINE State step(State state, V x) {
    const V high = hn::Mul(state.at[0], x);
    return {high, hn::MulAdd(state.at[1], x, hn::MulSub(state.at[0], x, high))};
  }
  static HWY_INLINE State tidy(State state) { return state; }
  static HWY_INLINE Local kept(State state) { return {hn::Add(state.at[0], state.at[1])}; }

  static HWY_INLINE Carry bases(const ScanTile& tile, const float* high, const float* low) {
    constexpr std::int64_t half = lanes_of<double>;
    auto carry = carry_of_lane<WideProduct>(tile);
    // So few segments cannot leave the range of float64.
    const auto through_half = [&](std::int64_t first) HWY_ATTR __attribute__((always_inline)) {
      HWY_ALIGN double before[half];
      double product = 1;
      HWY_UNROLL(8)
      for (std::int64_t i = 0; i < half; ++i) {
        before[i] = product;
        product *= double{high[first + i]} + double{low[first + i]};
      }
      const auto each = WideProduct::close(carry, {hn::Load(Tag<double>(), before)});
      carry = WideProduct::close(carry, {splat(product)});
      return each;
    };
    const auto lower = through_half(0);
    const auto upper = through_half(half);
    store_pack(carry, tile.carries, 0);
    const auto joined = [&](int plane) HWY_ATTR __attribute__((always_inline)) {
      const hn::Half<Tag<float>> d;
      return hn::Combine(Tag<float>(), convert(d, upper.at[plane]), convert(d, lower.at[plane]));
    };
    return base({joined(0), joined(1)});
  }
};

template <class T>
struct InSegments<Affine<T, true>> : Affine<T, true> {
  using Rule = Affine<T, true>;
  using State = Pack<T, 2>;
  using V = Vector<T>;

  static HWY_INLINE State tidy(State state) { return Rule::close(state, state); }
  static HWY_INLINE State kept(State state) { return state; }

  static HWY_INLINE V bases(const ScanTile& tile, const T* a, const T* b) {
    State carry = carry_of_lane<Rule>(tile);
    HWY_ALIGN T before[lanes_of<T>];
    for (int i = 0; i < lanes_of<T>; ++i) {
      before[i] = hn::GetLane(Rule::value(carry));
      carry = tidy(Rule::combine(carry, {splat(a[i]), splat(b[i])}));
    }
    store_pack(carry, tile.carries, 0);
    return hn::Load(Tag<T>(), before);
  }
  static HWY_INLINE V prefix(V base, State kept) {
    return hn::MulAdd(kept.at[0], base, kept.at[1]);
  }
};

/// A total of terms that commute is cheaper without.
template <class Rule, bool writes>
inline constexpr bool has_segments =
    HWY_NATIVE_FMA &&
    (std::is_same_v<Rule, Affine<float, true>> || (std::is_same_v<Rule, WideProduct> && writes));

inline constexpr std::int64_t most_segmented = 1024;

/// Each has `length` steps, in whole blocks. False, with nothing written, if the rule strayed.
template <class Rule, bool writes, int direction, class Steps = InSegments<Rule>,
          class T = typename Steps::Lane>
HWY_NOINLINE bool scan_segments(const ScanTile& tile, std::int64_t length) {
  constexpr int n = block_lanes<T>;
  const Tag<T> d;
  const std::int64_t pitch = direction * length;
  const auto block_at = [](std::int64_t step) { return direction > 0 ? step : 1 - n - step; };
  const auto place_of = [](int step) { return direction > 0 ? step : n - 1 - step; };

  const T* x = elements<T>(tile.x);
  const T* coefficient = elements<T>(tile.coefficient);
  // Memory answers only so many requests at a time, so both loops must make them.
  const std::array<Lookahead, 2> ahead = tile.ahead.halves(length * lanes_of<T>);
  Prefetcher prefetcher(writes ? ahead[0] : tile.ahead, 0, n * lanes_of<T>, 1);
  const std::uintptr_t to_coefficient = tile.coefficient_apart;
  const auto fetch = [&]() HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(4)
    for (std::uintptr_t at = 0; at < n * sizeof(Vector<T>) / (writes ? 2 : 1); at += 64) {
      prefetcher.fetch(at);
      if constexpr (is_affine<Rule>) prefetcher.fetch(to_coefficient + at);
    }
    prefetcher.advance();
  };
  const auto read = [&](Vector<T>(&v)[n], const T* from) HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(4)
    for (int i = 0; i < n; ++i) v[i] = load_blocks(d, from + i * pitch, n * pitch);
    transpose_blocks(v);
  };
  RangeWatch<Steps> watch;
  [[maybe_unused]] typename Steps::Local kept[most_segmented / lanes_of<T>];
  auto state = Steps::identity();
  for (std::int64_t step = 0; step < length; step += n) {
    fetch();
    [[maybe_unused]] Vector<T> a[n];
    Vector<T> v[n];
    read(v, x + block_at(step));
    if constexpr (is_affine<Rule>) read(a, coefficient + block_at(step));
    HWY_UNROLL(4)
    for (int i = 0; i < n; ++i) {
      if constexpr (is_affine<Rule>) {
        state = Rule::combine(state, {a[place_of(i)], v[place_of(i)]});
      } else {
        state = Steps::step(state, v[place_of(i)]);
      }
      watch.see({state.at[0]});
      if constexpr (writes) kept[step + i] = Steps::kept(state);
    }
    state = Steps::tidy(state);
  }
  if (watch.tripped(hn::FirstN(d, lanes_of<T>))) return false;

  HWY_ALIGN T totals[2][lanes_of<T>];
  hn::Store(state.at[0], d, totals[0]);
  hn::Store(state.at[1], d, totals[1]);
  [[maybe_unused]] const auto bases = Steps::bases(tile, totals[0], totals[1]);
  if constexpr (writes) {
    T* y = elements<T>(tile.y);
    Streamer streamer(*tile.backlog);
    prefetcher = Prefetcher(ahead[1], 0, n * lanes_of<T>, 1);
    for (std::int64_t step = 0; step < length; step += n) {
      fetch();
      Vector<T> v[n];
      HWY_UNROLL(4)
      for (int i = 0; i < n; ++i) v[place_of(i)] = Steps::prefix(bases, kept[step + i]);
      transpose_blocks(v);
      store_blocks(d, v, y + block_at(step), pitch);
      streamer.advance<sizeof(v)>();
    }
    *tile.backlog = streamer.left();
  }
  return true;
}

/// Scans the first rows of a tile of float32, if it is one lane and long enough. Returns the rest.
template <class Rule, bool writes>
HWY_INLINE ScanTile scan_in_segments(const ScanTile& tile) {
  constexpr std::int64_t unit = lanes_of<float> * block_lanes<float>;
  const std::int64_t rows = std::min(most_segmented, tile.rows / unit * unit);
  // From memory, so many streams cost a recurrence's scan more than they save.
  if (is_affine<Rule> && writes && !tile.cached) return tile;
  const bool flips = writes && tile.x_pitch != tile.y_pitch;
  if (tile.width != 1 || flips || rows < 2 * unit) return tile;
  const auto scan =
      tile.x_pitch > 0 ? scan_segments<Rule, writes, 1> : scan_segments<Rule, writes, -1>;
  if (!scan(tile, rows / lanes_of<float>)) return tile;

  const std::int64_t bytes = rows * tile.x_pitch * std::int64_t{sizeof(float)};
  ScanTile rest = tile;
  rest.rows -= rows;
  rest.fresh = false;
  rest.x += bytes;
  rest.ahead.start += rows * tile.ahead.element_bytes;
  if constexpr (is_affine<Rule>) rest.coefficient += bytes;
  if constexpr (writes) rest.y += bytes;
  return rest;
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
