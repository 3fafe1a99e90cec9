// The two scan kernels: down columns, and along narrow rows packed into one vector.

#include "cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/scan.cpp"
#include <hwy/foreach_target.h>

#include "core/types.hpp"
#include "cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

/// state = a * state + b, as the pair (a, b). A carry's b is the state itself.
template <class T>
struct Affine : OneLevel<Affine<T>, Pack<T, 2>> {
  using State = Pack<T, 2>;
  static constexpr std::int64_t chain = 32;

  static HWY_INLINE State lift(Vector<T> b) { return {splat(T{1}), b}; }
  static HWY_INLINE State identity() { return lift(splat(-T{0})); }
  static HWY_INLINE State combine(State first, State then) {
    return {hn::Mul(then.at[0], first.at[0]),
            hn::Add(hn::Mul(then.at[0], first.at[1]), then.at[1])};
  }
  /// A decaying product can stick at the least subnormal, where some CPUs crawl.
  static HWY_INLINE State close(State, State local) {
    const auto tiny = hn::Lt(hn::Abs(local.at[0]), splat(std::numeric_limits<T>::min()));
    return {hn::IfThenZeroElse(tiny, local.at[0]), local.at[1]};
  }
  static HWY_INLINE Vector<T> value(State state) { return state.at[1]; }
};

/// Tried first for a product; where a chain leaves 2^±256, `ScaledProduct` does the work again.
using HopefulProduct = ChainedProduct<16>;

template <class Rule>
constexpr bool is_affine = std::is_same_v<Rule, Affine<typename Rule::Lane>>;

/// Watches the chains of a `HopefulProduct`, and is nothing for other rules.
template <class Rule>
class RangeWatch {
 public:
  HWY_INLINE RangeWatch() : seen_(splat(std::uint64_t{0})) {}

  HWY_INLINE void see([[maybe_unused]] const typename Rule::Local& local) {
    if constexpr (active) {
      const auto least = bits_as<std::uint64_t>(splat(0x1p-256));
      seen_ = hn::Or(seen_, hn::Sub(bits_as<std::uint64_t>(local.at[0]), least));
    }
  }

  template <class Mask>
  HWY_INLINE bool tripped([[maybe_unused]] Mask valid) const {
    if constexpr (active) {
      const auto beyond = bits_as<double>(hn::And(seen_, splat(std::uint64_t{3} << 61)));
      return !hn::AllFalse(Tag<double>(), hn::And(valid, hn::Gt(beyond, splat(0.0))));
    }
    return false;
  }

  static constexpr bool active = std::is_same_v<Rule, HopefulProduct>;

 private:
  Vector<std::uint64_t> seen_;
};

/// Steps through a tile's operands, a vector at a time.
template <class Rule, class T = typename Rule::Lane>
class Cursor {
 public:
  HWY_INLINE Cursor(const ScanTile& tile, std::int64_t column, std::int64_t rows_a_step,
                    Prefetcher prefetcher)
      : x_(elements<T>(tile.x)),
        coefficient_(elements<T>(tile.coefficient)),
        y_(elements<T>(tile.y)),
        from_(column),
        to_(column),
        x_step_(tile.x_pitch * rows_a_step),
        y_step_(tile.y_pitch * rows_a_step),
        prefetcher_(prefetcher),
        to_coefficient_(tile.coefficient_ahead - tile.ahead.start) {}

  HWY_INLINE typename Rule::Local read() {
    typename Rule::Local term = Rule::lift(hn::LoadU(Tag<T>(), x_ + from_));
    prefetcher_.fetch();
    if constexpr (is_affine<Rule>) {
      term.at[0] = hn::LoadU(Tag<T>(), coefficient_ + from_);
      prefetcher_.fetch(to_coefficient_);
    }
    prefetcher_.advance();
    from_ += x_step_;
    return term;
  }

  HWY_INLINE void write(Vector<T> v) {
    hn::StoreU(v, Tag<T>(), y_ + to_);
    to_ += y_step_;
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

template <class Rule, bool writes, class T = typename Rule::Lane>
HWY_INLINE void scan_column(const ScanTile& tile, std::int64_t column) {
  using Carry = typename Rule::Carry;
  const Prefetcher prefetcher(tile.ahead, std::max<std::int64_t>(column, 0), lanes_of<T>, tile.rows);
  Cursor<Rule> cursor(tile, column, 1, prefetcher);
  RangeWatch<Rule> watch;
  Carry carry = tile.fresh ? Rule::identity() : load_pack<Carry>(tile.carries, column);
  for (std::int64_t left = tile.rows; left > 0; left -= Rule::chain) {
    [[maybe_unused]] const auto base = Rule::base(carry);
    auto local = Rule::open(carry);
    for (std::int64_t n = std::min(left, Rule::chain); n > 0; --n) {
      local = Rule::combine(local, cursor.read());
      watch.see(local);
      if constexpr (writes) cursor.write(Rule::prefix(base, local));
    }
    carry = Rule::close(carry, local);
  }
  if constexpr (RangeWatch<Rule>::active) {
    const auto at = hn::Iota(Tag<T>(), column);
    if (watch.tripped(hn::And(hn::Ge(at, splat(T{0})), hn::Lt(at, splat(T(tile.width)))))) {
      return scan_column<ScaledProduct, writes>(tile, column);
    }
  }
  store_pack(carry, tile.carries, column);
}

/// The vector that overruns its row goes first, and overruns towards rows that come later.
template <class Rule, bool writes>
void scan_columns(const ScanTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const ScanTile tile = given;
  const std::int64_t padded = round_up(tile.width, n);
  std::int64_t column = tile.y_pitch < 0 ? tile.width - padded : padded - n;
  for (std::int64_t done = 0; done < padded; done += n) {
    scan_column<Rule, writes>(tile, column);
    column += tile.y_pitch < 0 ? n : -n;
  }
}

/// A reversed scan is the mirror image of a forward one: its first row is in the top lanes.
template <class Index>
void pack(Packing& packing, std::int64_t width, bool reverse) {
  constexpr std::int64_t n = lanes_of<Index>;
  packing.rows = n / width;
  packing.steps = 0;
  while (std::int64_t{1} << packing.steps < packing.rows) ++packing.steps;
  for (std::int64_t lane = 0; lane < n; ++lane) {
    const auto mirror = [&](std::int64_t at, std::int64_t count) {
      return reverse ? count - 1 - at : at;
    };
    const auto set = [&](Packing::Lanes& table, std::int64_t value) {
      const auto index = static_cast<Index>(value);
      std::memcpy(table.bytes + lane * sizeof(Index), &index, sizeof(Index));
    };
    const std::int64_t rank = mirror(lane, n);
    set(packing.rank, rank);
    for (int step = 0; step < Packing::most_steps; ++step) {
      set(packing.earlier[step], mirror(std::max<std::int64_t>(rank - (width << step), 0), n));
    }
    set(packing.last_row, mirror((packing.rows - 1) * width + rank % width, n));
    set(packing.spread, mirror(rank % width, width));
    set(packing.collect, mirror(mirror(lane % width, width), n));
  }
}

/// Scans the rows within one vector, by doubling.
template <class Rule, class T = typename Rule::Lane>
class InVector {
 public:
  using Local = typename Rule::Local;
  using Index = hwy::MakeSigned<T>;

  static HWY_INLINE auto indices(const Packing::Lanes& table) {
    return hn::SetTableIndices(Tag<T>(), elements<Index>(table.bytes));
  }

  HWY_INLINE InVector(const Packing& packing, std::int64_t width)
      : last_row_(indices(packing.last_row)),
        rank_(hn::Load(Tag<Index>(), elements<Index>(packing.rank.bytes))),
        width_(width),
        steps_(packing.steps) {
    HWY_UNROLL(4)
    for (int step = 0; step < most_steps; ++step) {
      earlier_[step] = indices(packing.earlier[step]);
      done_[step] = first_rows(1 << step);
    }
  }

  HWY_INLINE hn::Mask<Tag<T>> first_rows(std::int64_t rows) const {
    return hn::RebindMask(Tag<T>(), hn::Lt(rank_, splat(static_cast<Index>(rows * width_))));
  }

  HWY_INLINE Local scan(Local v) const {
    HWY_UNROLL(4)
    for (int step = 0; step < most_steps; ++step) {
      if (step == 0 || step < steps_) {
        v = select(done_[step], v, Rule::combine(shuffle(v, earlier_[step]), v));
      }
    }
    return v;
  }

  HWY_INLINE Local last_row(Local v) const { return shuffle(v, last_row_); }

 private:
  static constexpr int most_steps = hwy::FloorLog2(lanes_of<T>);
  using Indices = decltype(indices(std::declval<Packing::Lanes>()));

  Indices earlier_[most_steps];
  Indices last_row_;
  hn::Mask<Tag<T>> done_[most_steps];
  Vector<Index> rank_;
  std::int64_t width_;
  int steps_;
};

template <class Rule, bool writes, class T = typename Rule::Lane>
void scan_packed(const ScanTile& tile) {
  using Carry = typename Rule::Carry;
  using Local = typename Rule::Local;
  // A total of terms that commute needs only one scan for each chain.
  constexpr bool sums_first = !writes && !is_affine<Rule>;
  const Packing& packing = *tile.packing;
  const std::int64_t rows = packing.rows;
  const InVector<Rule> in_vector(packing, tile.width);
  Cursor<Rule> cursor(tile, tile.x_pitch < 0 ? tile.width - lanes_of<T> : 0, rows,
                      Prefetcher(tile.ahead, 0, rows * tile.width, 1));
  RangeWatch<Rule> watch;
  const Local nothing = Rule::open(Rule::identity());
  Carry carry = tile.fresh ? Rule::identity()
                           : shuffle(load_pack<Carry>(tile.carries, 0),
                                     InVector<Rule>::indices(packing.spread));

  for (std::int64_t left = tile.rows; left > 0;) {
    [[maybe_unused]] const auto base = Rule::base(carry);
    Local local = Rule::open(carry);
    Local pending = nothing;
    const auto scan = [&](Local terms) HWY_ATTR __attribute__((always_inline)) {
      const Local within = in_vector.scan(terms);
      [[maybe_unused]] const Local prefixes = Rule::combine(local, within);
      watch.see(prefixes);
      if constexpr (writes) cursor.write(Rule::prefix(base, prefixes));
      local = Rule::combine(local, in_vector.last_row(within));
    };
    const auto take = [&](Local terms) HWY_ATTR __attribute__((always_inline)) {
      if constexpr (sums_first) {
        pending = Rule::combine(pending, terms);
        watch.see(pending);
      } else {
        scan(terms);
      }
    };
    std::int64_t room = Rule::chain;
    for (; room > 0 && left >= rows; --room, left -= rows) take(cursor.read());
    if (room > 0 && left > 0) {
      take(select(in_vector.first_rows(left), cursor.read(), nothing));
      left = 0;
    }
    if constexpr (sums_first) scan(pending);
    carry = Rule::close(carry, local);
  }
  if constexpr (RangeWatch<Rule>::active) {
    if (watch.tripped(in_vector.first_rows(rows))) return scan_packed<ScaledProduct, writes>(tile);
  }
  store_pack(shuffle(carry, InVector<Rule>::indices(packing.collect)), tile.carries, 0);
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
const ScanKernels& find_for(ops::Rule rule, [[maybe_unused]] bool serial) {
  const bool sums = rule == ops::Rule::sum;
  if constexpr (std::is_integral_v<T>) {
    return sums ? kernels<Plain<Add<T>>> : kernels<Plain<Multiply<T>>>;
  } else {
    if (rule == ops::Rule::affine) return kernels<Affine<T>>;
    if (serial) return sums ? serial_kernels<Plain<Add<T>>> : serial_kernels<Plain<Multiply<T>>>;
    return sums ? kernels<CompensatedSum<T>> : kernels<HopefulProduct>;
  }
}

const ScanKernels& find(ops::Rule rule, DType type, bool serial) {
  const bool wide = size_of(type) == 8;
  if (is_float(type)) return wide ? find_for<double>(rule, serial) : find_for<float>(rule, serial);
  return wide ? find_for<std::uint64_t>(rule, serial) : find_for<std::uint32_t>(rule, serial);
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(rule, type, serial)
const ScanKernels& scan_kernels(Isa isa, ops::Rule rule, DType type, bool serial) { UPSWEEP_DISPATCH(); }

}  // namespace upsweep::cpu::simd
#endif
