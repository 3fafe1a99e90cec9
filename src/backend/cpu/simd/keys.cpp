// Minima, maxima and their positions, by way of keys. Most are plain loops, which the compiler
// vectorizes for each target.

#include <bit>
#include <cmath>

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/keys.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vectors-inl.hpp"
#include "core/types.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

/// The order of a type's elements, on their bits. For a minimum it is turned round.
template <class T, bool least>
struct Keys {
  using Key = KeyOf<T>;
  using Limits = std::numeric_limits<Key>;
  /// Floats are read as signed integers, and a bool as a byte.
  using Stored = std::conditional_t<Floating<T>, hwy::SignedFromSize<sizeof(T)>,
                                    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>;
  static constexpr Key magnitude = std::numeric_limits<hwy::SignedFromSize<sizeof(T)>>::max();
  static constexpr int fraction_bits = std::is_same_v<T, Float16> ? 10
                                       : std::is_same_v<T, BFloat16>
                                           ? 7
                                           : std::numeric_limits<T>::digits - 1;

  /// It is its own inverse.
  static constexpr Key ordered(Key bits) {
    if constexpr (Floating<T>) bits ^= bits < 0 ? magnitude : 0;
    if constexpr (std::is_unsigned_v<T> && sizeof(T) >= 4) bits ^= Limits::min();
    return bits;
  }
  static constexpr Key turned(Key key) { return least ? ~key : key; }
  static constexpr Key infinity() { return magnitude >> fraction_bits << fraction_bits; }

  /// The key that every element's reaches.
  static constexpr Key lowest() {
    if constexpr (Floating<T>) {
      return ~infinity();
    } else {
      using Own = std::numeric_limits<T>;
      return turned(ordered(static_cast<Key>(+(least ? Own::max() : Own::lowest()))));
    }
  }

  template <bool merges_zeros>
  static HWY_INLINE Key key_of(Stored element) {
    const auto bits = static_cast<Key>(std::is_same_v<T, bool> ? element != 0 : +element);
    Key key = turned(ordered(bits));
    if constexpr (merges_zeros) key = key == -1 ? 0 : key;
    if constexpr (Floating<T>) key = (bits & magnitude) > infinity() ? magnitude : key;
    return key;
  }

  template <bool merges_zeros>
  static void encode(void* to, const void* from, std::int64_t count) {
    const auto* x = static_cast<const Stored*>(from);
    auto* keys = static_cast<Key*>(to);
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) keys[i] = key_of<merges_zeros>(x[i]);
  }

  static void decode(void* to, const void* from, std::int64_t count) {
    const auto* keys = static_cast<const Key*>(from);
    auto* y = static_cast<Stored*>(to);
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i)
      y[i] = static_cast<Stored>(ordered(turned(keys[i] < lowest() ? lowest() : keys[i])));
  }
};

template <class Key>
struct Search {
  static HWY_INLINE Key* keys_of(Bests bests) { return reinterpret_cast<Key*>(bests.keys); }

  template <bool later_wins, class Position>
  static HWY_INLINE void see(Key& best, Position& position, Key key, Position at) {
    const bool wins = later_wins ? key >= best : (key > best) | (position < 0);
    best = wins ? key : best;
    position = wins ? at : position;
  }

  template <bool later_wins, class Position>
  static HWY_INLINE void see_row(Key* bests, Position* positions, const Key* keys,
                                 std::int64_t width, Position at) {
#pragma omp simd
    for (std::int64_t i = 0; i < width; ++i) see<later_wins>(bests[i], positions[i], keys[i], at);
  }

  static void clear(Bests bests, std::int64_t count) {
    std::fill_n(keys_of(bests), count, std::numeric_limits<Key>::min());
    std::fill_n(bests.positions, count, -1);
  }

  /// Narrow rows would leave lanes idle. So several lie side by side as one wide row, and the lanes
  /// of each column are compared at the end. Returns how many rows that has taken.
  template <bool later_wins>
  static std::int64_t fold_side_by_side(Key* bests, std::int64_t* positions, const Key* keys,
                                        const KeyTile& tile) {
    constexpr std::int64_t most = 4 * most_lanes;
    const std::int64_t side = most / tile.width;
    const std::int64_t lanes = side * tile.width;
    const auto wide_rows = static_cast<Key>(tile.rows / side);
    Key lane_bests[most];
    Key lane_rows[most] = {};
    std::copy_n(keys, lanes, lane_bests);
    for (Key row = 1; row < wide_rows; ++row)
      see_row<later_wins>(lane_bests, lane_rows, keys + row * lanes, lanes, row);
    for (std::int64_t column = 0; column < tile.width; ++column) {
      Key best = lane_bests[column];
      for (std::int64_t i = column; i < lanes; i += tile.width)
        best = std::max(best, lane_bests[i]);
      std::int64_t at = later_wins ? 0 : tile.rows;
      for (std::int64_t i = 0; i < side; ++i) {
        const std::int64_t lane = i * tile.width + column;
        const std::int64_t row = lane_bests[lane] == best ? lane_rows[lane] * side + i : at;
        at = later_wins ? std::max(at, row) : std::min(at, row);
      }
      see<later_wins>(bests[column], positions[column], best, tile.position + at);
    }
    return wide_rows * side;
  }

  template <bool later_wins>
  static void fold_as(Bests given, const KeyTile& tile) {
    const std::int64_t width = tile.width;
    for (std::int64_t slab = 0; slab < tile.slabs; ++slab) {
      const Key* keys = elements<Key>(tile.keys) + slab * tile.rows * width;
      Key* bests = keys_of(given) + slab * width;
      std::int64_t* positions = given.positions + slab * width;
      std::int64_t done = 0;
      if (width < most_lanes && tile.rows * width >= 12 * most_lanes)
        done = fold_side_by_side<later_wins>(bests, positions, keys, tile);
      for (; width >= most_lanes && done < tile.rows; ++done)
        see_row<later_wins>(bests, positions, keys + done * width, width, tile.position + done);
      for (std::int64_t column = 0; column < width && done < tile.rows; ++column) {
        Key best = bests[column];
        std::int64_t position = positions[column];
        for (std::int64_t row = done; row < tile.rows; ++row)
          see<later_wins>(best, position, keys[row * width + column], tile.position + row);
        bests[column] = best;
        positions[column] = position;
      }
    }
  }

  static void fold(Bests bests, const KeyTile& tile) {
    tile.later_wins ? fold_as<true>(bests, tile) : fold_as<false>(bests, tile);
  }

  static constexpr std::int64_t group = 2 * most_lanes;

  /// Most elements of most sequences change nothing. If a `group` of them does not, this writes
  /// their positions, by vectors.
  static HWY_INLINE bool keeps_lead(Key best, std::int64_t position, const Key* keys,
                                    std::int64_t* output) {
    auto most = load_as<Key>(keys);
    HWY_UNROLL(16)
    for (std::int64_t i = lanes_of<Key>; i < group; i += lanes_of<Key>)
      most = hn::Max(most, load_as<Key>(keys + i));
    if (!hn::AllTrue(Tag<Key>(), hn::Lt(most, splat(best)))) return false;
    HWY_UNROLL(16)
    for (std::int64_t i = 0; i < group; i += lanes_of<std::int64_t>)
      store_as(splat(position), output + i);
    return true;
  }

  /// Prefetches the share of so many elements.
  static HWY_INLINE void fetch(Lookahead& ahead, std::int64_t count) {
    const std::int64_t bytes = count * ahead.element_bytes;
    for (std::int64_t at = 0; at < bytes; at += 64) prefetch_address(ahead.start + at);
    ahead.start += bytes;
  }

  /// One slab's column, whose rows are `pitch` apart in the `output`.
  static HWY_INLINE void scan_column(Key& kept, std::int64_t& kept_position, const Key* keys,
                                     KeyTile& tile, std::int64_t* output, std::int64_t pitch,
                                     bool exclusive) {
    Key best = kept;
    std::int64_t position = kept_position;
    for (std::int64_t done = 0; done < tile.rows; done += group) {
      const std::int64_t count = std::min(group, tile.rows - done);
      const std::int64_t lowest = tile.reverse ? tile.rows - done - count : done;
      fetch(tile.ahead, count);
      if (pitch == 1 && count == group &&
          keeps_lead(best, position, keys + lowest, output + lowest))
        continue;
      const std::int64_t step = tile.reverse ? -1 : 1;
      for (std::int64_t i = 0, row = tile.reverse ? lowest + count - 1 : lowest; i < count;
           ++i, row += step) {
        const std::int64_t before = position;
        see<true>(best, position, keys[row * tile.width], tile.position + row);
        output[row * pitch] = exclusive ? before : position;
      }
    }
    kept = best;
    kept_position = position;
  }

  static void scan(Bests given, const KeyTile& whole, std::int64_t* output, std::int64_t pitch,
                   bool exclusive) {
    KeyTile tile = whole;
    const std::int64_t width = tile.width;
    const std::int64_t rows = tile.rows;
    for (std::int64_t slab = 0; slab < tile.slabs; ++slab, output += rows * pitch) {
      const Key* keys = elements<Key>(tile.keys) + slab * rows * width;
      Key* bests = keys_of(given) + slab * width;
      std::int64_t* positions = given.positions + slab * width;
      for (std::int64_t i = 0; width >= most_lanes && i < rows; ++i) {
        const std::int64_t row = tile.reverse ? rows - 1 - i : i;
        for (std::int64_t at = 0; at < width; at += 4 * group) {
          const std::int64_t count = std::min(4 * group, width - at);
          std::int64_t* to = output + row * pitch + at;
          fetch(tile.ahead, count);
          if (exclusive) std::copy_n(positions + at, count, to);
          see_row<true>(bests + at, positions + at, keys + row * width + at, count,
                        tile.position + row);
          if (!exclusive) std::copy_n(positions + at, count, to);
        }
      }
      for (std::int64_t column = 0; width < most_lanes && column < width; ++column) {
        scan_column(bests[column], positions[column], keys + column, tile, output + column, pitch,
                    exclusive);
      }
    }
  }

  static void merge(Bests bests, Bests later, std::int64_t count, bool later_wins) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (later_wins) {
        see<true>(keys_of(bests)[i], bests.positions[i], keys_of(later)[i], later.positions[i]);
      } else {
        see<false>(keys_of(bests)[i], bests.positions[i], keys_of(later)[i], later.positions[i]);
      }
    }
  }
};

/// Searches elements with no buffer of keys in between, which would cost more than reading them.
template <class T, bool least>
class DirectSearch {
 public:
  static void fold_runs(Bests bests, const KeyTile& tile) {
    tile.later_wins ? fold_runs_as<true>(bests, tile) : fold_runs_as<false>(bests, tile);
  }

  static void fold_rows(Bests bests, const KeyTile& tile, std::int64_t pitch) {
    tile.later_wins ? fold_rows_as<true>(bests, tile, pitch)
                    : fold_rows_as<false>(bests, tile, pitch);
  }

 private:
  using K = Keys<T, least>;
  using Key = KeyOf<T>;
  using S = Search<Key>;
  using V = Vector<T>;
  static constexpr std::int64_t n = lanes_of<T>;

  static HWY_INLINE V better(V a, V b) { return least ? hn::Min(a, b) : hn::Max(a, b); }

  template <bool later_wins>
  static void fold_runs_as(Bests bests, const KeyTile& tile) {
    constexpr std::int64_t piece = GiB;  // A lane has room for a position in it.
    for (std::int64_t slab = 0; slab < tile.slabs; ++slab) {
      const T* x = elements<T>(tile.keys) + slab * tile.rows;
      for (std::int64_t done = 0; done < tile.rows; done += piece) {
        const std::int64_t first = std::min(done, tile.rows - n);
        const std::int64_t at =
            first + best_in<later_wins>(x + first, std::min(tile.rows - first, piece));
        const auto bits = hwy::BitCastScalar<typename K::Stored>(x[at]);
        S::template see<later_wins>(S::keys_of(bests)[slab], bests.positions[slab],
                                    K::template key_of<Floating<T>>(bits), tile.position + at);
      }
    }
  }

  /// Each lane notes the group of four vectors that holds its best, and only the group of the best
  /// of all is read again. No branch depends on where that is, so short runs overlap in the CPU.
  template <bool later_wins>
  static HWY_INLINE std::int64_t best_in(const T* x, std::int64_t count) {
    const Tag<T> d;
    // The last vectors overlap those before them, which changes no result.
    const auto start_of = [&](std::int64_t at) { return std::min(at, count - n); };
    const auto load = [&](std::int64_t at) HWY_ATTR { return hn::LoadU(d, x + start_of(at)); };
    V best = load(0);
    auto group = splat(Key{0});
    auto groups = group;
    auto nans = hn::MaskFalse(d);
    const auto see = [&](V a, V b, V c, V e) HWY_ATTR {
      if constexpr (Floating<T>)
        nans = hn::Or(nans, hn::Or(hn::IsEitherNaN(a, b), hn::IsEitherNaN(c, e)));
      const V own = better(better(a, b), better(c, e));
      const auto keeps = later_wins ? hn::Gt(least ? own : best, least ? best : own)
                                    : hn::Ge(least ? own : best, least ? best : own);
      groups = hn::IfThenElse(hn::RebindMask(Tag<Key>(), keeps), groups, group);
      group = hn::Add(group, splat(Key{4 * n}));
      best = better(best, own);
    };
    std::int64_t at = 0;
    for (; at + 4 * n <= count; at += 4 * n) {
      see(hn::LoadU(d, x + at), hn::LoadU(d, x + at + n), hn::LoadU(d, x + at + 2 * n),
          hn::LoadU(d, x + at + 3 * n));
    }
    if (at < count) see(load(at), load(at + n), load(at + 2 * n), load(at + 3 * n));
    if constexpr (Floating<T>) {
      if (!hn::AllFalse(d, nans)) {
        for (at = later_wins ? count - 1 : 0; !std::isnan(x[at]);) at += later_wins ? -1 : 1;
        return at;
      }
    }

    const V all = least ? hn::MinOfLanes(d, best) : hn::MaxOfLanes(d, best);
    const auto holds_it = hn::RebindMask(Tag<Key>(), hn::Eq(best, all));
    at = later_wins ? hn::ReduceMax(Tag<Key>(), hn::IfThenElseZero(holds_it, groups))
                    : hn::ReduceMin(Tag<Key>(), hn::IfThenElse(holds_it, groups, group));
    std::uint64_t matches = 0;
    HWY_UNROLL(4)
    for (int v = 0; v < 4; ++v)
      matches |= hn::BitsFromMask(d, hn::Eq(load(at + v * n), all)) << (v * n);
    const std::int64_t bit = later_wins ? std::bit_width(matches) - 1 : std::countr_zero(matches);
    return start_of(at + bit / n * n) + bit % n;
  }

  /// Positions are twice as wide as most keys, so they are touched once for all the rows.
  template <bool later_wins>
  static void fold_rows_as(Bests bests, const KeyTile& tile, std::int64_t pitch) {
    const auto* x = elements<typename K::Stored>(tile.keys);
    Key* keys = S::keys_of(bests);
    const std::int64_t origin = tile.position;
    const std::int64_t width = tile.width;
#pragma omp simd
    for (std::int64_t i = 0; i < width; ++i) {
      Key best = K::template key_of<Floating<T>>(x[i]);
      Key at = 0;
      HWY_UNROLL(8)
      for (Key row = 1; row < block_vectors; ++row) {
        const Key key = K::template key_of<Floating<T>>(x[row * pitch + i]);
        at = (later_wins ? key >= best : key > best) ? row : at;
        best = std::max(best, key);
      }
      S::template see<later_wins>(keys[i], bests.positions[i], best, origin + at);
    }
  }
};

template <class T, bool least, class K = Keys<T, least>, class S = Search<KeyOf<T>>>
constexpr KeyKernels kernels = [] {
  KeyKernels made{dtype_of<KeyOf<T>>,
                  K::template encode<false>,
                  K::decode,
                  K::template encode<Floating<T>>,
                  S::clear,
                  S::fold,
                  nullptr,
                  nullptr,
                  S::scan,
                  S::merge};
  if constexpr (sizeof(T) >= 4) {
    made.fold_runs = DirectSearch<T, least>::fold_runs;
    made.fold_rows = DirectSearch<T, least>::fold_rows;
  }
  return made;
}();

const KeyKernels& find(DType type, bool least) {
  if (type == DType::boolean) return least ? kernels<bool, true> : kernels<bool, false>;
  return visit_dtype(type, [&]<class T>(T) -> const KeyKernels& {
    return least ? kernels<T, true> : kernels<T, false>;
  });
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(type, seeks_least)
const KeyKernels& key_kernels(Isa isa, DType type, bool seeks_least) { UPSWEEP_DISPATCH(); }

}  // namespace upsweep::cpu::simd
#endif
