// Scans narrow rows of float32 by cutting them into segments, which lie side by side in a vector.
// That costs two transposes, and pays for rules whose scan within a vector costs more.

#if defined(UPSWEEP_CPU_SEGMENTS) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_SEGMENTS
#undef UPSWEEP_CPU_SEGMENTS
#else
#define UPSWEEP_CPU_SEGMENTS
#endif

#include "backend/cpu/simd/blocks-inl.hpp"
#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// How a rule goes along segments whose rows take `seat` lanes each: `identity` and `step` within
/// them, and `pass` over their totals, which moves the carry on. For a scan, that also gives what
/// lies before each segment, and `prefix` joins it with what was `kept` of each step.
template <class Rule, int seat>
class InSegments;

/// In float32 with what rounding loses, and only the totals in float64. For a float32 result that
/// is nearly as accurate as float64 throughout, and twice as fast.
template <int seat>
class InSegments<WideProduct, seat> : public SpeculativeProduct<float> {
 public:
  using State = Pack<float, 2>;
  /// Rows. A pass costs as much as a dozen steps.
  static constexpr std::int64_t longest = 256;

  HWY_INLINE InSegments(const ScanTile& tile, std::int64_t) : carry_(WideProduct::identity()) {
    if (tile.fresh) return;
    const auto column = hn::And(hn::Iota(Tag<std::int64_t>(), 0), splat(std::int64_t{seat - 1}));
    carry_ = shuffle(load_pack<Wide>(tile.carries, 0), hn::IndicesFromVec(Tag<double>(), column));
  }
  HWY_INLINE void save(const ScanTile& tile, std::int64_t) const {
    store_pack(carry_, tile.carries, 0);
  }

  static HWY_INLINE State identity() { return {splat(1.0F), splat(0.0F)}; }
  static HWY_INLINE State step(State state, V, V x) {
    const V high = hn::Mul(state.at[0], x);
    return {high, hn::MulAdd(state.at[1], x, hn::MulSub(state.at[0], x, high))};
  }
  static HWY_INLINE Local kept(State state) { return {hn::Add(state.at[0], state.at[1])}; }

  HWY_INLINE Carry pass(State totals) {
    const hn::Half<Tag<float>> half;
    const auto wide = [](auto high, auto low) HWY_ATTR __attribute__((always_inline)) {
      return hn::Add(convert(Tag<double>(), high), convert(Tag<double>(), low));
    };
    const Wide lower = pass_half(wide(hn::LowerHalf(totals.at[0]), hn::LowerHalf(totals.at[1])));
    const Wide upper =
        pass_half(wide(hn::UpperHalf(half, totals.at[0]), hn::UpperHalf(half, totals.at[1])));
    const auto joined = [&](int plane) HWY_ATTR __attribute__((always_inline)) {
      return hn::Combine(Tag<float>(), convert(half, upper.at[plane]),
                         convert(half, lower.at[plane]));
    };
    return base({joined(0), joined(1)});
  }

 private:
  using Wide = WideProduct::Carry;

  /// So few segments cannot leave the range of float64.
  HWY_INLINE Wide pass_half(Vector<double> totals) {
    const Tag<double> d;
    const auto lane = hn::Iota(Tag<std::int64_t>(), 0);
    Vector<double> before = splat(1.0);
    HWY_UNROLL(3)
    for (std::int64_t apart = seat; apart < lanes_of<double>; apart *= 2) {
      const auto other =
          hn::TableLookupLanes(totals, hn::IndicesFromVec(d, hn::Xor(lane, splat(apart))));
      const auto later = hn::RebindMask(d, hn::TestBit(lane, splat(apart)));
      before = hn::IfThenElse(later, hn::Mul(other, before), before);
      totals = hn::Mul(totals, other);
    }
    return WideProduct::close(std::exchange(carry_, WideProduct::close(carry_, {totals})),
                              {before});
  }

  Wide carry_;
};

template <int seat>
class InSegments<Affine<float, true>, seat> : public Affine<float, true> {
 public:
  using V = Vector<float>;
  /// Rows. It reads from memory, and hardware does not prefetch for segments much over a line
  /// apart.
  static constexpr std::int64_t longest = 16;

  /// `column` is that of a seat's first lane.
  HWY_INLINE InSegments(const ScanTile& tile, std::int64_t column)
      : a_(tile.fresh ? hn::Set(Seat(), 1)
                      : hn::LoadU(Seat(), elements<float>(tile.carries.plane(0)) + column)),
        b_(tile.fresh ? hn::Set(Seat(), -0.0F)
                      : hn::LoadU(Seat(), elements<float>(tile.carries.plane(1)) + column)) {}
  HWY_INLINE void save(const ScanTile& tile, std::int64_t column) const {
    hn::StoreU(a_, Seat(), elements<float>(tile.carries.plane(0)) + column);
    hn::StoreU(b_, Seat(), elements<float>(tile.carries.plane(1)) + column);
  }

  static HWY_INLINE State step(State state, V a, V b) { return combine(state, {a, b}); }

  HWY_INLINE void pass(State totals) {
    HWY_ALIGN float a[lanes_of<float>];
    HWY_ALIGN float b[lanes_of<float>];
    hn::Store(close(totals, totals).at[0], Tag<float>(), a);
    hn::Store(totals.at[1], Tag<float>(), b);
    HWY_UNROLL(16)
    for (int at = 0; at < lanes_of<float>; at += seat) {
      b_ = hn::MulAdd(hn::Load(Seat(), a + at), b_, hn::Load(Seat(), b + at));
      a_ = hn::Mul(hn::Load(Seat(), a + at), a_);
    }
    a_ = flushed(a_);
  }

 private:
  using Seat = hn::FixedTag<float, seat>;

  hn::Vec<Seat> a_;
  hn::Vec<Seat> b_;
};

/// A product's total, and a recurrence's scan, are as fast without.
template <class Rule, bool writes>
inline constexpr bool has_segments =
    HWY_NATIVE_FMA &&
    std::is_same_v<Rule, std::conditional_t<writes, WideProduct, Affine<float, true>>>;

/// Scans as many whole sets of segments as the tile has, or until the rule strays. Returns the rows
/// that it has done.
template <class Rule, bool writes, int seat, int direction>
HWY_NOINLINE std::int64_t scan_segments(const ScanTile& given) {
  using Steps = InSegments<Rule, seat>;
  using V = Vector<float>;
  constexpr int n = block_lanes<float> / seat;  // Rows in a block.
  constexpr int burst = 4;                      // Vectors that share a prefetch.
  constexpr std::int64_t segments = lanes_of<float> / seat;
  const Tag<float> d;
  const ScanTile tile = given;
  const std::int64_t length = std::min(Steps::longest, tile.rows / segments / burst * burst);
  if (length < 2 * burst) return 0;
  const std::int64_t width = seat < 4 ? seat : tile.width;
  const std::int64_t pitch = direction * length * width;
  // A row of 3 overruns its block towards later rows. Only totals take those.
  const std::int64_t column = direction > 0 ? 0 : width - seat;
  const auto block_at = [&](std::int64_t row) {
    return (direction > 0 ? row : 1 - n - row) * width + column;
  };
  const auto place_of = [](int row) { return direction > 0 ? row : n - 1 - row; };

  // Memory answers only so many requests at a time, so both loops must make them.
  Prefetcher prefetcher(tile.ahead, 0, burst * segments * width / (writes ? 2 : 1), 1);
  const auto fetch = [&]() HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(4)
    for (std::uintptr_t at = 0; at < burst * sizeof(V) / (writes ? 2 : 1); at += 64) {
      prefetcher.fetch(at);
      if constexpr (is_affine<Rule>) prefetcher.fetch(tile.coefficient_apart + at);
    }
    prefetcher.advance();
  };
  const auto read = [&](V(&v)[n], const std::byte* from, std::int64_t row) HWY_ATTR
      __attribute__((always_inline)) {
        HWY_UNROLL(4)
        for (int i = 0; i < n; ++i) {
          v[i] = load_blocks(d, elements<float>(from) + block_at(row) + i * pitch, n * pitch);
        }
        transpose_blocks(v);
      };

  Steps steps(tile, column);
  Streamer streamer(*tile.pending_stores);
  std::int64_t done = 0;
  for (; done + segments * length <= tile.rows; done += segments * length) {
    RangeWatch<Steps> watch;
    [[maybe_unused]] typename Steps::Local kept[Steps::longest];
    auto state = Steps::identity();
    for (std::int64_t first = 0; first < length; first += burst) {
      fetch();
      HWY_UNROLL(4)
      for (std::int64_t row = first; row < first + burst; row += n) {
        V a[n];
        V x[n];
        read(x, tile.x, done + row);
        read(a, is_affine<Rule> ? tile.coefficient : tile.x, done + row);
        HWY_UNROLL(4)
        for (int i = 0; i < n; ++i) {
          state = Steps::step(state, a[place_of(i)], x[place_of(i)]);
          watch.see({state.at[0]});
          if constexpr (writes) kept[row + i] = Steps::kept(state);
        }
      }
      if constexpr (writes) streamer.advance<burst * sizeof(V) / 2>();
    }
    if (watch.tripped(hn::FirstN(d, lanes_of<float>))) break;

    if constexpr (!writes) {
      steps.pass(state);
    } else {
      const auto bases = steps.pass(state);
      float* y = elements<float>(tile.y) + direction * done * width;
      for (std::int64_t first = 0; first < length; first += burst) {
        fetch();
        HWY_UNROLL(4)
        for (std::int64_t row = first; row < first + burst; row += n) {
          V v[n];
          HWY_UNROLL(4)
          for (int i = 0; i < n; ++i) v[place_of(i)] = Steps::prefix(bases, kept[row + i]);
          transpose_blocks(v);
          store_blocks(d, v, y + block_at(row), pitch);
        }
        streamer.advance<burst * sizeof(V) / 2>();
      }
    }
  }
  if (done > 0) steps.save(tile, column);
  *tile.pending_stores = streamer.left();
  return done;
}

template <class Rule, bool writes, int seat = 1>
HWY_INLINE std::int64_t scan_seated(const ScanTile& tile) {
  if (tile.width <= seat) {
    return tile.x_pitch > 0 ? scan_segments<Rule, writes, seat, 1>(tile)
                            : scan_segments<Rule, writes, seat, -1>(tile);
  }
  constexpr std::int64_t widest = std::min<std::int64_t>(block_lanes<float> / (writes ? 2 : 1),
                                                         lanes_of<typename Rule::Lane> / 2);
  if constexpr (seat < widest) return scan_seated<Rule, writes, 2 * seat>(tile);
  return 0;
}

/// Scans the first rows of a tile, if it is narrow and long enough. Returns the rest.
template <class Rule, bool writes>
HWY_INLINE ScanTile scan_in_segments(const ScanTile& tile) {
  if (writes && tile.x_pitch != tile.y_pitch) return tile;
  const std::int64_t rows = scan_seated<Rule, writes>(tile);
  const std::int64_t bytes = rows * tile.x_pitch * std::int64_t{sizeof(float)};
  ScanTile rest = tile;
  rest.rows -= rows;
  rest.fresh = tile.fresh && rows == 0;
  rest.x += bytes;
  rest.ahead.start += rows * tile.width * tile.ahead.element_bytes;
  if constexpr (is_affine<Rule>) rest.coefficient += bytes;
  if constexpr (writes) rest.y += bytes;
  return rest;
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
