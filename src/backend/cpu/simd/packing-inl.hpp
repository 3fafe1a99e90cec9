// Scans of the narrow rows within one vector. Each gives their prefixes, and their total in every
// row.

#if defined(UPSWEEP_CPU_PACKING) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_PACKING
#undef UPSWEEP_CPU_PACKING
#else
#define UPSWEEP_CPU_PACKING
#endif

#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// A reversed scan is the mirror image of a forward one: its first row is in the top lanes.
template <class Index>
void pack(Packing& packing, std::int64_t width, bool reverse) {
  constexpr std::int64_t n = lanes_of<Index>;
  packing.rows = n / width;
  constexpr std::int64_t block = block_lanes<Index>;
  packing.in_blocks = block % width == 0;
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
    const auto set_bytes = [&](Packing::Lanes& table, std::int64_t rank_in_block) {
      for (std::size_t i = 0; i < sizeof(Index); ++i) {
        table.bytes[lane * sizeof(Index) + i] = static_cast<std::byte>(
            rank_in_block < 0 ? 0x80 : mirror(rank_in_block, block) * sizeof(Index) + i);
      }
    };
    set_bytes(packing.earlier_bytes[0], rank % block - width);
    set_bytes(packing.earlier_bytes[1], rank % block - 2 * width);
    set_bytes(packing.last_bytes, block - width + rank % width);
    const std::int64_t flipped = n - 1 - rank;
    set(packing.flipped, mirror(std::min(n, flipped - 2 * (flipped % width) + width) - 1, n));
    set(packing.spread, mirror(rank % width, width));
    set(packing.collect, mirror(mirror(lane % width, width), n));
  }
}

template <class T>
HWY_INLINE auto indices(const Packing::Lanes& table) {
  return hn::SetTableIndices(Tag<T>(), elements<hwy::MakeSigned<T>>(table.bytes));
}

template <class T, class Index = hwy::MakeSigned<T>>
HWY_INLINE Vector<Index> ranks(const Packing& packing) {
  return hn::Load(Tag<Index>(), elements<Index>(packing.rank.bytes));
}

/// In scan order.
template <class T>
HWY_INLINE hn::Mask<Tag<T>> first_lanes(const Packing& packing, std::int64_t count) {
  const auto limit = splat(static_cast<hwy::MakeSigned<T>>(count));
  return hn::RebindMask(Tag<T>(), hn::Lt(ranks<T>(packing), limit));
}

template <class Local>
struct Scanned {
  Local prefixes;
  Local total;
};

/// For rows of any width, by doubling.
template <class Rule, class T = typename Rule::Lane>
class AcrossLanes {
 public:
  using Local = typename Rule::Local;

  HWY_INLINE AcrossLanes(const Packing& packing, std::int64_t width)
      : last_row_(indices<T>(packing.last_row)), steps_(packing.steps) {
    HWY_UNROLL(3)
    for (int step = 0; step < most_steps; ++step) {
      earlier_[step] = indices<T>(packing.earlier[step]);
      done_[step] = first_lanes<T>(packing, width << step);
    }
  }

  HWY_INLINE Scanned<Local> scan(Local v) const {
    HWY_UNROLL(3)
    for (int step = 0; step < most_steps; ++step) {
      if (step == 0 || step < steps_) {
        v = select(done_[step], v, Rule::combine(shuffle(v, earlier_[step]), v));
      }
    }
    return {v, shuffle(v, last_row_)};
  }

 private:
  /// Rows that cross blocks have at least 3 lanes.
  static constexpr int most_steps = hwy::CeilLog2(lanes_of<T> / 3);
  using Indices = decltype(indices<T>(std::declval<Packing::Lanes>()));

  Indices earlier_[most_steps];
  Indices last_row_;
  hn::Mask<Tag<T>> done_[most_steps];
  int steps_;
};

/// For rows that divide a 128-bit block: by doubling within blocks, where shuffles are cheap, and
/// then by swapping the totals of blocks.
template <class Rule, class T = typename Rule::Lane>
class ByBlocks {
 public:
  using Local = typename Rule::Local;

  HWY_INLINE ByBlocks(const Packing& packing, std::int64_t width)
      : last_row_(load(packing.last_bytes)), width_(width) {
    using Index = hwy::MakeSigned<T>;
    HWY_UNROLL(2)
    for (int step = 0; step < 2; ++step) {
      earlier_[step] = load(packing.earlier_bytes[step]);
      const auto first = hn::IsNegative(bits_as<Index>(earlier_[step]));
      filler_[step] = hn::IfThenElseZero(hn::RebindMask(Tag<T>(), first), nothing().at[0]);
      later_[step] = hn::RebindMask(
          Tag<T>(), hn::TestBit(ranks<T>(packing), splat<Index>(block_lanes<T> << step)));
    }
  }

  HWY_INLINE Scanned<Local> scan(Local v) const {
    Scanned<Local> scanned{v, v};
    if (adds || width_ < block_lanes<T>) {
      HWY_UNROLL(2)
      for (int step = 0; 1 << step < block_lanes<T>; ++step) {
        if (!adds && step > 0 && width_ > 1) break;
        Local earlier = bytes_of(v, earlier_[step]);
        if constexpr (!adds) earlier.at[0] = hn::Or(earlier.at[0], filler_[step]);
        v = Rule::combine(earlier, v);
      }
      scanned = {v, bytes_of(v, last_row_)};
    }
    if constexpr (sizeof(Vector<T>) >= 32) join<0>(scanned);
    if constexpr (sizeof(Vector<T>) >= 64) join<1>(scanned);
    return scanned;
  }

 private:
  using Bytes = Vector<std::uint8_t>;
  /// A shuffle shifts in zeros, which for a sum need no filler. Nor do they in a second plane: that
  /// holds a recurrence's sum or a product's exponent.
  static constexpr bool adds =
      std::is_same_v<Rule, CompensatedSum<T>> || std::is_same_v<Rule, Plain<Add<T>>>;

  static HWY_INLINE Local nothing() { return Rule::open(Rule::identity()); }

  static HWY_INLINE Bytes load(const Packing::Lanes& table) {
    return hn::Load(Tag<std::uint8_t>(), elements<std::uint8_t>(table.bytes));
  }

  static HWY_INLINE Local bytes_of(Local v, Bytes from) {
    HWY_UNROLL(2)
    for (auto& plane : v.at) {
      plane = bits_as<T>(hn::TableLookupBytesOr0(bits_as<std::uint8_t>(plane), from));
    }
    return v;
  }

  template <int level>
  HWY_INLINE void join(Scanned<Local>& s) const {
    Local other = s.total;
    HWY_UNROLL(2)
    for (auto& plane : other.at) {
      if constexpr (sizeof(plane) == 32 << level) {
        plane = hn::ConcatLowerUpper(Tag<T>(), plane, plane);
      } else {
        plane = hn::SwapAdjacentBlocks(plane);
      }
    }
    if constexpr (adds) {
      s.prefixes = Rule::combine({hn::IfThenElseZero(later_[level], other.at[0])}, s.prefixes);
    } else {
      s.prefixes = select(later_[level], Rule::combine(other, s.prefixes), s.prefixes);
    }
    s.total = Rule::commutes ? Rule::combine(other, s.total)
                             : select(later_[level], Rule::combine(other, s.total),
                                      Rule::combine(s.total, other));
  }

  Bytes earlier_[2];
  Bytes last_row_;
  Vector<T> filler_[2];  // The identity, in lanes that have no earlier row.
  hn::Mask<Tag<T>> later_[2];
  std::int64_t width_;
};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
