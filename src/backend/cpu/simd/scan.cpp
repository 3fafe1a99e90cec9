// The two scan kernels: down columns, and along narrow rows packed into one vector.

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/scan.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/packing-inl.hpp"
#include "backend/cpu/simd/segments-inl.hpp"
#include "core/types.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

/// What a vector of the rule's lanes takes up in memory, as elements of type `E`.
template <class Rule, class E>
constexpr std::int64_t stored_bytes = lanes_of<typename Rule::Lane> * sizeof(E);

/// Steps through a tile's operands, a vector at a time.
template <class Rule, class E, class T = typename Rule::Lane>
class Cursor {
 public:
  HWY_INLINE Cursor(const ScanTile& tile, std::int64_t from, std::int64_t to,
                    std::int64_t rows_a_step, Prefetcher prefetcher)
      : x_(elements<E>(tile.x)),
        coefficient_(elements<E>(tile.coefficient)),
        y_(elements<E>(tile.y)),
        from_(from),
        to_(to),
        x_step_(tile.x_pitch * rows_a_step),
        y_step_(tile.y_pitch * rows_a_step),
        prefetcher_(prefetcher),
        to_coefficient_(tile.coefficient_apart) {}

  /// The `v`th vector from here.
  HWY_INLINE typename Rule::Local read(int v = 0) const {
    typename Rule::Local term = Rule::lift(load_as<T>(x_ + from_ + v * lanes_of<T>));
    if constexpr (is_affine<Rule>) term.at[0] = load_as<T>(coefficient_ + from_ + v * lanes_of<T>);
    return term;
  }

  HWY_INLINE void write(Vector<T> y, int v = 0) const { store_as(y, y_ + to_ + v * lanes_of<T>); }

  /// Prefetches `bytes` of each input.
  template <std::int64_t bytes>
  HWY_INLINE void fetch() const {
    HWY_UNROLL(4)
    for (std::uintptr_t offset = 0; offset < bytes; offset += 64) {
      prefetcher_.fetch(offset);
      if constexpr (is_affine<Rule>) prefetcher_.fetch(to_coefficient_ + offset);
    }
  }

  HWY_INLINE void advance() {
    from_ += x_step_;
    to_ += y_step_;
    prefetcher_.advance();
  }

 private:
  const E* x_;
  const E* coefficient_;
  E* y_;
  std::int64_t from_;
  std::int64_t to_;
  std::int64_t x_step_;
  std::int64_t y_step_;
  Prefetcher prefetcher_;
  std::uintptr_t to_coefficient_;
};

/// Only a total needs a recurrence's coefficient: left unsaved, it is not computed either.
template <class Rule, bool writes>
HWY_INLINE void save(const typename Rule::Carry& carry, Carries carries, std::int64_t column) {
  using T = typename Rule::Lane;
  if constexpr (is_affine<Rule> && writes) {
    hn::StoreU(carry.at[1], Tag<T>(), elements<T>(carries.plane(1)) + column);
  } else {
    store_pack(carry, carries, column);
  }
}

template <class Rule, class E, bool writes, int vectors>
void scan_vectors(const ScanTile& tile, std::int64_t column);

/// Scans `vectors` vectors of columns side by side.
template <class Rule, class E, bool writes, int vectors, class T = typename Rule::Lane>
HWY_INLINE void scan_side_by_side(const ScanTile& tile, std::int64_t column, Streamer& streamer) {
  using Carry = typename Rule::Carry;
  constexpr std::int64_t n = lanes_of<T>;
  constexpr std::int64_t bytes = vectors * stored_bytes<Rule, E>;
  Cursor<Rule, E> cursor(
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
      cursor.template fetch<bytes>();
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        locals[v] = Rule::combine(locals[v], cursor.read(v));
        watch.see(locals[v]);
        if constexpr (writes) cursor.write(Rule::prefix(bases[v], locals[v]), v);
      }
      cursor.advance();
      if constexpr (writes) streamer.advance<bytes>();
    }
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) carries[v] = Rule::close(carries[v], locals[v]);
  }
  if constexpr (Speculative<Rule>) {
    const auto at = hn::Iota(Tag<T>(), column);
    if (watch.tripped(hn::And(hn::Ge(at, splat(T{0})), hn::Lt(at, splat(T(tile.width)))))) {
      *tile.pending_stores = streamer.left();
      for (int v = 0; v < vectors; ++v) {
        scan_vectors<ScaledProduct<T>, E, writes, 1>(tile, column + v * n);
      }
      streamer = Streamer(*tile.pending_stores);
      return;
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) save<Rule, writes>(carries[v], tile.carries, column + v * n);
}

template <class Rule, class E, bool writes, int vectors>
HWY_NOINLINE void scan_vectors(const ScanTile& tile, std::int64_t column) {
  Streamer streamer(*tile.pending_stores);
  scan_side_by_side<Rule, E, writes, vectors>(tile, column, streamer);
  *tile.pending_stores = streamer.left();
}

/// The vector that overruns its row goes first, and overruns towards rows that come later.
template <class Rule, class E, bool writes>
void scan_columns(const ScanTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const ScanTile tile = given;
  std::int64_t first = tile.y_pitch < 0 ? tile.width - round_up(tile.width, n) : 0;
  std::int64_t last = first + round_up(tile.width, n);
  const auto take_edge = [&](std::int64_t columns) {
    return tile.y_pitch < 0 ? std::exchange(first, first + columns) : last -= columns;
  };
  // A watch has one mask for all its vectors, so the one that overruns must go alone.
  constexpr bool watched = Speculative<Rule>;
  if (watched && tile.width % n != 0) scan_vectors<Rule, E, writes, 1>(given, take_edge(n));
  if ((last - first) % (2 * n) != 0) scan_vectors<Rule, E, writes, 1>(given, take_edge(n));
  if ((last - first) % (4 * n) != 0) scan_vectors<Rule, E, writes, 2>(given, take_edge(2 * n));
  Streamer streamer(*tile.pending_stores);
  for (bool edge = tile.width % n != 0; first < last; edge = false) {
    const std::int64_t column = edge ? take_edge(4 * n) : std::exchange(first, first + 4 * n);
    scan_side_by_side<Rule, E, writes, 4>(tile, column, streamer);
    if constexpr (writes) streamer.turn<4 * stored_bytes<Rule, E>>();
  }
  *tile.pending_stores = streamer.left();
}

template <class Rule, class E, bool writes>
void scan_packed(const ScanTile& tile);

template <class Rule, class E, bool writes, class Scanner, class T = typename Rule::Lane>
HWY_NOINLINE void scan_packed_with(const ScanTile& tile) {
  using Carry = typename Rule::Carry;
  using Local = typename Rule::Local;
  // A total of terms that commute needs only one scan for each chain.
  constexpr bool sums_first = !writes && Rule::commutes;
  // The vectors that share a prefetch and a look at the pending_stores.
  constexpr int burst = sizeof(E) < sizeof(T) ? 4 : 2;
  constexpr std::int64_t burst_bytes = burst * stored_bytes<Rule, E>;
  const Packing& packing = *tile.packing;
  const std::int64_t rows = packing.rows;
  const Scanner scanner(packing, tile.width);
  Cursor<Rule, E> cursor(tile, tile.x_pitch < 0 ? tile.width - lanes_of<T> : 0,
                         tile.y_pitch < 0 ? tile.width - lanes_of<T> : 0, rows,
                         Prefetcher(tile.ahead, 0, rows * tile.width, 1));
  RangeWatch<Rule> watch;
  Streamer streamer(*tile.pending_stores);
  [[maybe_unused]] const bool flips = (tile.x_pitch < 0) != (tile.y_pitch < 0);
  const Local nothing = Rule::open(Rule::identity());
  Carry carry = tile.fresh ? Rule::identity()
                           : shuffle(load_pack<Carry>(tile.carries, 0), indices<T>(packing.spread));

  for (std::int64_t left = tile.rows; left > 0; left -= Rule::chain * rows) {
    [[maybe_unused]] const auto base = Rule::base(carry);
    Local local = Rule::open(carry);
    [[maybe_unused]] Local pending[burst];
    HWY_UNROLL(4)
    for (Local& sum : pending) sum = nothing;
    const auto scan = [&](Local terms) HWY_ATTR __attribute__((always_inline)) {
      const auto [within, total] = scanner.scan(terms);
      [[maybe_unused]] const Local prefixes = Rule::combine(local, within);
      watch.see(prefixes);
      if constexpr (writes) {
        auto y = Rule::prefix(base, prefixes);
        if (HWY_UNLIKELY(flips)) y = hn::TableLookupLanes(y, indices<T>(packing.flipped));
        cursor.write(y);
      }
      local = Rule::combine(local, total);
    };
    const auto take = [&](Local terms, [[maybe_unused]] int v) HWY_ATTR
        __attribute__((always_inline)) {
          if constexpr (sums_first) {
            pending[v] = Rule::combine(pending[v], terms);
            watch.see(pending[v]);
          } else {
            scan(terms);
          }
        };
    std::int64_t in_chain = std::min(left, Rule::chain * rows);
    for (; in_chain >= burst * rows; in_chain -= burst * rows) {
      cursor.template fetch<burst_bytes>();
      if constexpr (sums_first && std::is_same_v<Rule, WideProduct>) {
        // Float64 has the range for a burst of float32 factors, so only their product is watched.
        Local terms[burst];
        HWY_UNROLL(4)
        for (int v = 0; v < burst; ++v, cursor.advance()) terms[v] = cursor.read();
        take(Rule::combine(Rule::combine(terms[0], terms[1]), Rule::combine(terms[2], terms[3])),
             0);
      } else {
        HWY_UNROLL(4)
        for (int v = 0; v < burst; ++v, cursor.advance()) take(cursor.read(), v);
      }
      if constexpr (writes) streamer.advance<burst_bytes>();
    }
    for (; in_chain > 0; in_chain -= rows, cursor.advance()) {
      cursor.template fetch<1>();
      take(select(first_lanes<T>(packing, in_chain * tile.width), cursor.read(), nothing), 0);
      if constexpr (writes) streamer.advance<1>();
    }
    if constexpr (sums_first) {
      HWY_UNROLL(3)
      for (int v = 1; v < burst; ++v) take(pending[v], 0);
      scan(pending[0]);
    }
    carry = Rule::close(carry, local);
  }
  *tile.pending_stores = streamer.left();
  if constexpr (Speculative<Rule>) {
    if (watch.tripped(first_lanes<T>(packing, rows * tile.width))) {
      return scan_packed<ScaledProduct<T>, E, writes>(tile);
    }
  }
  save<Rule, writes>(shuffle(carry, indices<T>(packing.collect)), tile.carries, 0);
}

template <class Rule, class E, bool writes>
void scan_within_vectors(const ScanTile& tile) {
  // Rows of 8-byte lanes cross blocks only in vectors of 512 bits.
  using T = typename Rule::Lane;
  if constexpr (lanes_of<T> >= 8) {
    if (!tile.packing->in_blocks) return scan_packed_with<Rule, E, writes, AcrossLanes<Rule>>(tile);
  }
  scan_packed_with<Rule, E, writes, ByBlocks<Rule>>(tile);
}

template <class Rule, class E, bool writes>
void scan_packed(const ScanTile& tile) {
  if constexpr (has_segments<Rule, writes>) {
    const ScanTile rest = scan_in_segments<Rule, writes>(tile);
    if (rest.rows > 0) scan_within_vectors<Rule, E, writes>(rest);
  } else {
    scan_within_vectors<Rule, E, writes>(tile);
  }
}

template <class Rule, class T = typename Rule::Lane>
void seed(Carries carries, const std::byte* states, std::int64_t width) {
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    store_pack(Rule::seed(hn::LoadU(Tag<T>(), elements<T>(states) + column)), carries, column);
  }
}

template <class Rule, class E>
void peek(std::byte* states, Carries carries, std::int64_t width) {
  for (std::int64_t column = 0; column < width; column += lanes_of<typename Rule::Lane>) {
    store_as(Rule::value(load_pack<typename Rule::Carry>(carries, column)),
             elements<E>(states) + column);
  }
}

template <class E>
constexpr DType element_type = dtype_of<std::conditional_t<sizeof(E) == 2, Float16, E>>;

template <class Rule, class E = typename Rule::Lane>
constexpr ScanKernels kernels{carry_kernels<Rule>,
                              element_type<E>,
                              {scan_columns<Rule, E, true>, scan_columns<Rule, E, false>},
                              {scan_packed<Rule, E, true>, scan_packed<Rule, E, false>},
                              pack<hwy::MakeSigned<typename Rule::Lane>>,
                              seed<Rule>,
                              peek<Rule, E>};

/// Serial order has no use for the kernels that regroup.
template <class Rule, class E = typename Rule::Lane>
constexpr ScanKernels serial_kernels{
    carry_kernels<Rule>, element_type<E>, {scan_columns<Rule, E, true>, nullptr}, {}, nullptr,
    seed<Rule>,          peek<Rule, E>};

template <class T, class E = T>
const ScanKernels& float_sums(const ops::ScanProblem& p) {
  return p.serial ? serial_kernels<Plain<Add<T>>, E> : kernels<CompensatedSum<T>, E>;
}

/// Each narrow element type costs a copy of the kernels, so only two commoner cases have one, and
/// only on targets that convert in hardware. The others are widened in a buffer.
template <class T>
const ScanKernels& sums(const ops::ScanProblem& p) {
  if constexpr (std::is_integral_v<T>) {
    return kernels<Plain<Add<T>>>;
  } else {
    if constexpr (converts_float16 && sizeof(T) == 4) {
      if (p.output_type == DType::float16) return float_sums<T, hwy::float16_t>(p);
    }
    return float_sums<T>(p);
  }
}

template <class T>
const ScanKernels& products([[maybe_unused]] const ops::ScanProblem& p) {
  if constexpr (std::is_integral_v<T>) {
    return kernels<Plain<Multiply<T>>>;
  } else {
    if (p.serial) return serial_kernels<Plain<Multiply<T>>>;
    if (p.length <= float32_product_limit) return kernels<SpeculativeProduct<T>>;
    if constexpr (converts_float16 && sizeof(T) == 4) return kernels<WideProduct, T>;
    return kernels<SpeculativeProduct<double>>;
  }
}

template <class T>
const ScanKernels& find_for(const ops::ScanProblem& p) {
  switch (ops::traits_of(p.rule).combine) {
    case ops::Combine::add: return sums<T>(p);
    case ops::Combine::multiply: return products<T>(p);
    case ops::Combine::affine:
      if constexpr (std::is_floating_point_v<T>) {
        return p.serial ? serial_kernels<Affine<T, false>> : kernels<Affine<T, true>>;
      }
      break;
    case ops::Combine::replace:
    case ops::Combine::min:
    case ops::Combine::max:
    case ops::Combine::log_add_exp: break;
  }
  ops::fail_rule(p.rule);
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
