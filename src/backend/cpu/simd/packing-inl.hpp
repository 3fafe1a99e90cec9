// How a tree kernel's rows lie in a vector: one row's columns, or several narrow rows.

#if defined(UPSWEEP_CPU_PACKING) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_PACKING
#undef UPSWEEP_CPU_PACKING
#else
#define UPSWEEP_CPU_PACKING
#endif

#include "backend/cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

template <class T>
HWY_INLINE auto indices(const Packing::Lanes& table) {
  return hn::SetTableIndices(Tag<T>(), elements<hwy::MakeSigned<T>>(table.bytes));
}

/// The first `count` lanes in scan order.
template <class T, class Index = hwy::MakeSigned<T>>
HWY_INLINE hn::Mask<Tag<T>> first_lanes(const Packing& packing, std::int64_t count) {
  const auto ranks = hn::Load(Tag<Index>(), elements<Index>(packing.rank.bytes));
  return hn::RebindMask(Tag<T>(), hn::Lt(ranks, splat(static_cast<Index>(count))));
}

/// One of a packing's steps, in registers.
template <class T>
struct PackedStep {
  PackedStep() = default;
  HWY_INLINE PackedStep(const Packing& packing, const Packing::Lanes* sources, int step)
      : source(indices<T>(sources[step])),
        later(hn::MaskFromVec(hn::Load(Tag<T>(), elements<T>(packing.later[step].bytes)))) {}

  decltype(indices<T>(std::declval<Packing::Lanes>())) source;
  hn::Mask<Tag<T>> later;
};

/// Takes blocks of 2^`step` lanes from `a` and `b` in turn: their `odd` ones, or their even ones.
template <int step, bool odd, class P, class T = typename P::Lane>
HWY_INLINE P alternate(P a, const P& b) {
  constexpr std::size_t bytes = sizeof(T) << step;
  using Word = std::conditional_t<bytes == 4, float, double>;
  const Tag<Word> d;
  HWY_UNROLL(2)
  for (int i = 0; i < P::planes; ++i) {
    const auto x = bits_as<Word>(a.at[i]);
    const auto y = bits_as<Word>(b.at[i]);
    if constexpr (bytes <= 8) {
      a.at[i] = bits_as<T>(odd ? hn::InterleaveOdd(d, x, y) : hn::InterleaveEven(d, x, y));
    } else if constexpr (2 * bytes == sizeof(T) * lanes_of<T>) {
      a.at[i] = bits_as<T>(odd ? hn::ConcatUpperUpper(d, y, x) : hn::ConcatLowerLower(d, y, x));
    } else {
      a.at[i] =
          bits_as<T>(odd ? hn::InterleaveOddBlocks(d, x, y) : hn::InterleaveEvenBlocks(d, x, y));
    }
  }
  return a;
}

/// One step of a pairwise tree over single elements: `a` and `b` each hold the totals of 2^`height`
/// vectors, and the result those of both.
template <class Op, int height, class T>
HWY_INLINE Pack<T, 1> pair_neighbours(Pack<T, 1> a, Pack<T, 1> b) {
  constexpr int step = height % hwy::CeilLog2(lanes_of<T>);
  return {Op::apply(alternate<step, false>(a, b).at[0], alternate<step, true>(a, b).at[0])};
}

/// The rest of that tree, within the one vector that is left.
template <class Op, int height, int done = 0, class T>
HWY_INLINE T total_of_lanes(Pack<T, 1> totals) {
  if constexpr (1 << done == lanes_of<T>) {
    return hn::GetLane(totals.at[0]);
  } else {
    return total_of_lanes<Op, height, done + 1>(pair_neighbours<Op, height + done>(totals, totals));
  }
}

// A scan moves values between the rows of a vector by one of the next three. Step s joins blocks of
// 2^s rows in pairs:
//
//   left<s>(v)          gives the second block of each pair the last row of the first
//   later<s>(yes, no)   takes the second blocks from `yes`, and the first from `no`
//   add_left<s>(v)      adds that row to the second blocks
//   last(v)             gives every row the vector's last; `load_last` does so from memory

/// A vector holds columns of one row.
struct OneRow {
  static constexpr bool packed = false;
  static constexpr int direction = 0;
  static constexpr int most_steps = 0;

  HWY_INLINE explicit OneRow(const Tile&) {}
  HWY_INLINE int steps() const { return 0; }
  template <class P>
  HWY_INLINE P last(P v) const {
    return v;
  }
};

/// Narrow rows of any width, by the tables of the tile's packing.
template <class T>
class PackedRows {
 public:
  static constexpr bool packed = true;
  static constexpr int direction = 0;
  static constexpr int most_steps = hwy::CeilLog2(lanes_of<T>);

  HWY_INLINE explicit PackedRows(const Tile& tile) : packing_(*tile.packing) {
    HWY_UNROLL(4)
    for (int step = 0; step < most_steps; ++step) within_[step] = {packing_, packing_.left, step};
  }

  HWY_INLINE int steps() const { return steps_; }
  template <int step, class P>
  HWY_INLINE P left(P v) const {
    return shuffle(v, within_[step].source);
  }
  template <int step, class P>
  HWY_INLINE P later(P yes, P no) const {
    return select(within_[step].later, yes, no);
  }
  template <class P>
  HWY_INLINE P last(P v) const {
    return shuffle(v, indices<T>(packing_.last_row));
  }
  template <int step>
  HWY_INLINE Pack<T, 1> add_left(Pack<T, 1> v) const {
    return later<step>(Pack<T, 1>{hn::Add(left<step>(v).at[0], v.at[0])}, v);
  }
  HWY_INLINE Pack<T, 1> load_last(const T* vector) const {
    return last(Pack<T, 1>{hn::Load(Tag<T>(), vector)});
  }

 private:
  const Packing& packing_;
  int steps_ = packing_.steps;
  PackedStep<T> within_[most_steps];
};

/// Rows that are each one `Word`, and are read and written in the same direction, 1 or -1. Their
/// shuffles are constants, and most stay within 128 bits, which on AVX2 makes them twice as fast.
template <class Word, int sign>
struct WordRows {
  static constexpr bool packed = true;
  static constexpr int direction = sign;
  static constexpr int most_steps = hwy::CeilLog2(lanes_of<Word>);

  HWY_INLINE explicit WordRows(const Tile&) {}
  HWY_INLINE int steps() const { return most_steps; }

  template <int step, class P>
  HWY_INLINE P left(P pack) const {
    constexpr int rows = 1 << step;
    constexpr int source = direction > 0 ? rows - 1 : rows;
    HWY_UNROLL(2)
    for (auto& plane : pack.at) {
      auto v = bits_as<Word>(plane);
      if constexpr (2 * rows == block_lanes<Word>) {
        v = hn::Broadcast<source>(v);
      } else if constexpr (rows == 1) {
        v = direction > 0 ? hn::DupEven(v) : hn::DupOdd(v);
      } else if constexpr (2 * rows == lanes_of<Word>) {
        v = hn::BroadcastLane<source>(v);
      } else {
        v = hn::Broadcast<source % rows>(v);
        v = direction > 0 ? hn::InterleaveEvenBlocks(Tag<Word>(), v, v)
                          : hn::InterleaveOddBlocks(Tag<Word>(), v, v);
      }
      plane = bits_as<typename P::Lane>(v);
    }
    return pack;
  }

  template <int step, class P>
  HWY_INLINE P later(P yes, P no) const {
    constexpr std::size_t bytes = sizeof(Word) << step;
    using Block = std::conditional_t<bytes == 4, float, double>;
    HWY_UNROLL(2)
    for (int i = 0; i < P::planes; ++i) {
      auto upper = bits_as<Block>(direction > 0 ? yes.at[i] : no.at[i]);
      const auto lower = bits_as<Block>(direction > 0 ? no.at[i] : yes.at[i]);
      if constexpr (bytes <= 8) {
        upper = hn::OddEven(upper, lower);
      } else if constexpr (bytes == 16) {
        upper = hn::OddEvenBlocks(upper, lower);
      } else {
        upper = hn::ConcatUpperLower(Tag<Block>(), upper, lower);
      }
      yes.at[i] = bits_as<typename P::Lane>(upper);
    }
    return yes;
  }

  template <class P>
  HWY_INLINE P last(P pack) const {
    constexpr int source = direction > 0 ? lanes_of<Word> - 1 : 0;
    HWY_UNROLL(2)
    for (auto& plane : pack.at)
      plane = bits_as<typename P::Lane>(hn::BroadcastLane<source>(bits_as<Word>(plane)));
    return pack;
  }

  /// Gives the first blocks -0 to add, which takes one instruction less than a choice afterwards.
  template <int step, class T>
  HWY_INLINE Pack<T, 1> add_left(Pack<T, 1> pack) const {
    using P = Pack<T, 1>;
    constexpr std::size_t bytes = sizeof(Word) << step;
    const Vector<T> v = pack.at[0];
    if constexpr (bytes < 16 && HWY_TARGET != HWY_SSE2) {
      // A shuffle of bytes can give only +0, so a multiply-add turns its sign.
      using Bytes = std::uint8_t;
      const P places{bits_as<T>(hn::And(hn::Iota(Tag<Bytes>(), 0), splat(Bytes{15})))};
      const P sources = later<step>(left<step>(places), P{bits_as<T>(splat(Bytes{0x80}))});
      const auto addend =
          bits_as<T>(hn::TableLookupBytesOr0(bits_as<Bytes>(v), bits_as<Bytes>(sources.at[0])));
      if constexpr (std::is_integral_v<T>) return {hn::Add(addend, v)};
      return {hn::MulAdd(addend, later<step>(P{splat(T(1))}, P{splat(T(-1))}).at[0], v)};
    } else if constexpr (bytes == 16 && sizeof(v) == 32) {
      const Tag<Word> d;
      const auto none = bits_as<Word>(splat(-T{0}));
      const auto ends =
          hn::Broadcast<(direction > 0 ? block_lanes<Word> - 1 : 0)>(bits_as<Word>(v));
      return {hn::Add(v, bits_as<T>(direction > 0 ? hn::ConcatLowerLower(d, ends, none)
                                                  : hn::ConcatUpperUpper(d, none, ends)))};
    } else {
      return later<step>(P{hn::Add(left<step>(pack).at[0], v)}, pack);
    }
  }

  template <class T>
  HWY_INLINE Pack<T, 1> load_last(const T* vector) const {
    Word row;
    std::memcpy(&row, vector + (direction > 0 ? lanes_of<T> - lanes_of<T> / lanes_of<Word> : 0),
                sizeof(Word));
    return {bits_as<T>(splat(row))};
  }
};

/// The base 2 logarithm of the rows in a vector.
template <bool packed>
HWY_INLINE int steps_of([[maybe_unused]] const Tile& tile) {
  if constexpr (packed) return tile.packing->steps;
  return 0;
}

/// The lanes of the vector at `column` that hold elements of the tile.
template <class T, bool packed>
HWY_INLINE hn::Mask<Tag<T>> valid_lanes(const Tile& tile, [[maybe_unused]] std::int64_t column) {
  if constexpr (packed) return first_lanes<T>(*tile.packing, tile.width << tile.packing->steps);
  const auto up_to = [](std::int64_t count) HWY_ATTR {
    return hn::FirstN(Tag<T>(), std::clamp<std::int64_t>(count, 0, lanes_of<T>));
  };
  return hn::AndNot(up_to(-column), up_to(tile.width - column));
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
