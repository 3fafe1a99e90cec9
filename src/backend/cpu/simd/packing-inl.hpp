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
