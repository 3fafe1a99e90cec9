// The two scan kernels: down columns, and along narrow rows packed into one vector.

#include "cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/scan.cpp"
#include <hwy/foreach_target.h>

#include "core/types.hpp"
#include "cpu/simd/packing-inl.hpp"
#include "cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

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
  static HWY_INLINE State close(State, State local) {
    const auto tiny = hn::Lt(hn::Abs(local.at[0]), splat(std::numeric_limits<T>::min()));
    return {hn::IfThenZeroElse(tiny, local.at[0]), local.at[1]};
  }
  static HWY_INLINE Vector<T> value(State state) { return state.at[1]; }
};

/// Tried first for a product; where a chain strays far from 1, `ScaledProduct` does the work again.
template <class T>
using HopefulProduct = ChainedProduct<T, 16>;

template <class Rule>
constexpr bool is_affine = !Rule::commutes;

/// Watches the chains of a `HopefulProduct`, and is nothing for other rules.
template <class Rule, class T = typename Rule::Lane>
class RangeWatch {
 public:
  static constexpr bool active = std::is_same_v<Rule, HopefulProduct<T>>;

  HWY_INLINE RangeWatch() : seen_(splat(Bits{0})) {}

  /// Less `least`, a number from there to below its inverse has no top bit in its exponent.
  HWY_INLINE void see([[maybe_unused]] const typename Rule::Local& local) {
    if constexpr (active) {
      constexpr T least = sizeof(T) == 4 ? 0x1p-64 : 0x1p-512;
      seen_ = hn::Or(seen_, hn::Sub(bits_as<Bits>(local.at[0]), bits_as<Bits>(splat(least))));
    }
  }

  HWY_INLINE bool tripped(hn::Mask<Tag<T>> valid) const {
    const auto strayed = hn::TestBit(seen_, splat(Bits{1} << (8 * sizeof(T) - 2)));
    return !hn::AllFalse(Tag<T>(), hn::And(valid, hn::RebindMask(Tag<T>(), strayed)));
  }

 private:
  using Bits = hwy::MakeUnsigned<T>;

  Vector<Bits> seen_;
};

/// Steps through a tile's operands, a vector at a time.
template <class Rule, class T = typename Rule::Lane>
class Cursor {
 public:
  HWY_INLINE Cursor(const ScanTile& tile, std::int64_t from, std::int64_t to,
                    std::int64_t rows_a_step, Prefetcher prefetcher)
      : x_(elements<T>(tile.x)),
        coefficient_(elements<T>(tile.coefficient)),
        y_(elements<T>(tile.y)),
        from_(from),
        to_(to),
        x_step_(tile.x_pitch * rows_a_step),
        y_step_(tile.y_pitch * rows_a_step),
        prefetcher_(prefetcher),
        to_coefficient_(tile.coefficient_ahead - tile.ahead.start) {}

  /// The `v`th vector from here.
  HWY_INLINE typename Rule::Local read(int v = 0) const {
    const std::uintptr_t offset = v * sizeof(Vector<T>);
    typename Rule::Local term = Rule::lift(hn::LoadU(Tag<T>(), x_ + from_ + v * lanes_of<T>));
    if (offset % 64 == 0) prefetcher_.fetch(offset);
    if constexpr (is_affine<Rule>) {
      term.at[0] = hn::LoadU(Tag<T>(), coefficient_ + from_ + v * lanes_of<T>);
      if (offset % 64 == 0) prefetcher_.fetch(to_coefficient_ + offset);
    }
    return term;
  }

  HWY_INLINE void write(Vector<T> y, int v = 0) const {
    hn::StoreU(y, Tag<T>(), y_ + to_ + v * lanes_of<T>);
  }

  HWY_INLINE void advance() {
    from_ += x_step_;
    to_ += y_step_;
    prefetcher_.advance();
  }

 private:
  const T* x_;
  const T* coefficient_;
  T* y_;
  std::int64_t from_;
  std::int64_t to_;
  std::int64_t x_step_;
  std::int64_t y_step_;
  Prefetcher prefetcher_;
  std::uintptr_t to_coefficient_;
};

template <class Rule, bool writes, int vectors>
void scan_vectors(const ScanTile& tile, std::int64_t column);

/// Scans `vectors` vectors of columns side by side.
template <class Rule, bool writes, int vectors, class T = typename Rule::Lane>
HWY_INLINE void scan_side_by_side(const ScanTile& tile, std::int64_t column, Streamer& streamer) {
  using Carry = typename Rule::Carry;
  constexpr std::int64_t n = lanes_of<T>;
  Cursor<Rule> cursor(
      tile, column, column, 1,
      Prefetcher(tile.ahead, std::max<std::int64_t>(column, 0), vectors * n, tile.rows));
  RangeWatch<Rule> watch;
  Carry carries[vectors];
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    carries[v] = tile.fresh ? Rule::identity() : load_pack<Carry>(tile.carries, column + v * n);
  }
  for (std::int64_t left = tile.rows; left > 0; left -= Rule::chain) {
    [[maybe_unused]] decltype(Rule::base(carries[0])) bases[vectors];
    typename Rule::Local locals[vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) {
      bases[v] = Rule::base(carries[v]);
      locals[v] = Rule::open(carries[v]);
    }
    for (std::int64_t rows = std::min(left, Rule::chain); rows > 0; --rows) {
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        locals[v] = Rule::combine(locals[v], cursor.read(v));
        watch.see(locals[v]);
        if constexpr (writes) cursor.write(Rule::prefix(bases[v], locals[v]), v);
      }
      cursor.advance();
      if constexpr (writes) streamer.advance<vectors>();
    }
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) carries[v] = Rule::close(carries[v], locals[v]);
  }
  if constexpr (RangeWatch<Rule>::active) {
    const auto at = hn::Iota(Tag<T>(), column);
    if (watch.tripped(hn::And(hn::Ge(at, splat(T{0})), hn::Lt(at, splat(T(tile.width)))))) {
      *tile.backlog = streamer.left();
      for (int v = 0; v < vectors; ++v) {
        scan_vectors<ScaledProduct<T>, writes, 1>(tile, column + v * n);
      }
      streamer = Streamer(*tile.backlog);
      return;
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) store_pack(carries[v], tile.carries, column + v * n);
}

template <class Rule, bool writes, int vectors>
HWY_NOINLINE void scan_vectors(const ScanTile& tile, std::int64_t column) {
  Streamer streamer(*tile.backlog);
  scan_side_by_side<Rule, writes, vectors>(tile, column, streamer);
  *tile.backlog = streamer.left();
}

/// The vector that overruns its row goes first, and overruns towards rows that come later.
template <class Rule, bool writes>
void scan_columns(const ScanTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const ScanTile tile = given;
  std::int64_t first = tile.y_pitch < 0 ? tile.width - round_up(tile.width, n) : 0;
  std::int64_t last = first + round_up(tile.width, n);
  const auto take_edge = [&](std::int64_t columns) {
    return tile.y_pitch < 0 ? std::exchange(first, first + columns) : last -= columns;
  };
  // A watch has one mask for all its vectors, so the one that overruns must go alone.
  constexpr bool watched = RangeWatch<Rule>::active;
  if (watched && tile.width % n != 0) scan_vectors<Rule, writes, 1>(given, take_edge(n));
  if ((last - first) % (2 * n) != 0) scan_vectors<Rule, writes, 1>(given, take_edge(n));
  if ((last - first) % (4 * n) != 0) scan_vectors<Rule, writes, 2>(given, take_edge(2 * n));
  Streamer streamer(*tile.backlog);
  for (bool edge = tile.width % n != 0; first < last; edge = false) {
    const std::int64_t column = edge ? take_edge(4 * n) : std::exchange(first, first + 4 * n);
    scan_side_by_side<Rule, writes, 4>(tile, column, streamer);
  }
  *tile.backlog = streamer.left();
}

template <class Rule, bool writes>
void scan_packed(const ScanTile& tile);

template <class Rule, bool writes, class Scanner, class T = typename Rule::Lane>
HWY_NOINLINE void scan_packed_with(const ScanTile& tile) {
  using Carry = typename Rule::Carry;
  using Local = typename Rule::Local;
  // A total of terms that commute needs only one scan for each chain.
  constexpr bool sums_first = !writes && Rule::commutes;
  const Packing& packing = *tile.packing;
  const std::int64_t rows = packing.rows;
  const Scanner scanner(packing, tile.width);
  Cursor<Rule> cursor(tile, tile.x_pitch < 0 ? tile.width - lanes_of<T> : 0,
                      tile.y_pitch < 0 ? tile.width - lanes_of<T> : 0, rows,
                      Prefetcher(tile.ahead, 0, rows * tile.width, 1));
  RangeWatch<Rule> watch;
  Streamer streamer(*tile.backlog);
  [[maybe_unused]] const bool flips = (tile.x_pitch < 0) != (tile.y_pitch < 0);
  const Local nothing = Rule::open(Rule::identity());
  Carry carry = tile.fresh ? Rule::identity()
                           : shuffle(load_pack<Carry>(tile.carries, 0), indices<T>(packing.spread));

  const auto whole = static_cast<std::uint32_t>(tile.rows) / static_cast<std::uint32_t>(rows);
  const std::int64_t odd_rows = tile.rows - whole * rows;
  for (std::int64_t left = whole; left > 0 || (left == 0 && odd_rows > 0); left -= Rule::chain) {
    [[maybe_unused]] const auto base = Rule::base(carry);
    Local local = Rule::open(carry);
    [[maybe_unused]] Local pending[2] = {nothing, nothing};
    const auto scan = [&](Local terms) HWY_ATTR __attribute__((always_inline)) {
      const auto [within, total] = scanner.scan(terms);
      [[maybe_unused]] const Local prefixes = Rule::combine(local, within);
      watch.see(prefixes);
      if constexpr (writes) {
        const auto y = Rule::prefix(base, prefixes);
        cursor.write(flips ? hn::TableLookupLanes(y, indices<T>(packing.flipped)) : y);
        streamer.advance<1>();
      }
      local = Rule::combine(local, total);
    };
    const auto take = [&](Local terms) HWY_ATTR __attribute__((always_inline)) {
      if constexpr (sums_first) {
        // Two in turn halve the wait for each sum.
        const Local sum = Rule::combine(pending[0], terms);
        watch.see(sum);
        pending[0] = pending[1];
        pending[1] = sum;
      } else {
        scan(terms);
      }
      cursor.advance();
    };
    HWY_UNROLL(2)
    for (std::int64_t n = std::min(left, Rule::chain); n > 0; --n) take(cursor.read());
    if (left < Rule::chain && odd_rows > 0) {
      take(select(first_lanes<T>(packing, odd_rows * tile.width), cursor.read(), nothing));
    }
    if constexpr (sums_first) {
      const Local both = Rule::combine(pending[0], pending[1]);
      watch.see(both);
      scan(both);
    }
    carry = Rule::close(carry, local);
  }
  *tile.backlog = streamer.left();
  if constexpr (RangeWatch<Rule>::active) {
    if (watch.tripped(first_lanes<T>(packing, rows * tile.width))) {
      return scan_packed<ScaledProduct<T>, writes>(tile);
    }
  }
  store_pack(shuffle(carry, indices<T>(packing.collect)), tile.carries, 0);
}

template <class Rule, bool writes>
void scan_packed(const ScanTile& tile) {
  // Rows of 8-byte lanes cross blocks only in vectors of 512 bits.
  using T = typename Rule::Lane;
  if constexpr (lanes_of<T> >= 8) {
    if (!tile.packing->in_blocks) return scan_packed_with<Rule, writes, AcrossLanes<Rule>>(tile);
  }
  scan_packed_with<Rule, writes, ByBlocks<Rule>>(tile);
}

template <class Rule, class T = typename Rule::Lane>
void seed(Carries carries, const std::byte* states, std::int64_t width) {
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    store_pack(Rule::seed(hn::LoadU(Tag<T>(), elements<T>(states) + column)), carries, column);
  }
}

template <class Rule, class T = typename Rule::Lane>
void peek(std::byte* states, Carries carries, std::int64_t width) {
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    hn::StoreU(Rule::value(load_pack<typename Rule::Carry>(carries, column)), Tag<T>(),
               elements<T>(states) + column);
  }
}

template <class Rule>
constexpr ScanKernels kernels{carry_kernels<Rule>,
                              {scan_columns<Rule, true>, scan_columns<Rule, false>},
                              {scan_packed<Rule, true>, scan_packed<Rule, false>},
                              pack<hwy::MakeSigned<typename Rule::Lane>>,
                              seed<Rule>,
                              peek<Rule>};

/// Serial order has no use for the kernels that regroup.
template <class Rule>
constexpr ScanKernels serial_kernels{
    carry_kernels<Rule>, {scan_columns<Rule, true>, nullptr}, {}, nullptr, seed<Rule>, peek<Rule>};

template <class T>
const ScanKernels& find_for(const ops::ScanProblem& p) {
  const bool sums = p.rule == ops::Rule::sum;
  if constexpr (std::is_integral_v<T>) {
    return sums ? kernels<Plain<Add<T>>> : kernels<Plain<Multiply<T>>>;
  } else {
    if (p.rule == ops::Rule::affine)
      return p.serial ? serial_kernels<Affine<T, false>> : kernels<Affine<T, true>>;
    if (p.serial) return sums ? serial_kernels<Plain<Add<T>>> : serial_kernels<Plain<Multiply<T>>>;
    if (sums) return kernels<CompensatedSum<T>>;
    return p.length <= float32_product_limit ? kernels<HopefulProduct<T>>
                                             : kernels<HopefulProduct<double>>;
  }
}

const ScanKernels& find(const ops::ScanProblem& p) {
  const bool wide = size_of(p.type) == 8;
  if (is_float(p.type)) return wide ? find_for<double>(p) : find_for<float>(p);
  return wide ? find_for<std::uint64_t>(p) : find_for<std::uint32_t>(p);
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(problem)
const ScanKernels& scan_kernels(Isa isa, const ops::ScanProblem& problem) { UPSWEEP_DISPATCH(); }

}  // namespace upsweep::cpu::simd
#endif
