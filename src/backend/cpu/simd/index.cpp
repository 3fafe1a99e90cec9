#include "backend/cpu/simd/index.hpp"

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/index.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

using Offset = std::int64_t;

template <class Index, bool small>
HWY_INLINE bool locate_all(Offset* destinations, const Index* indices, std::int64_t count,
                           const Addressing<Offset>& addressing) {
  const Tag<Offset> d;
  const auto extent = splat(addressing.extent);
  const auto last = splat(addressing.extent - 1);
  const auto stride = splat(addressing.stride);
  const auto base = splat(addressing.base);
  const Offset* pattern = addressing.pattern;
  auto negative_if_bad = hn::Zero(d);
  const auto one = [&](Vector<Offset> index, std::int64_t at) HWY_ATTR {
    index = hn::Add(index, hn::IfThenElseZero(hn::IsNegative(index), extent));
    negative_if_bad = hn::Or3(negative_if_bad, index, hn::Sub(last, index));
    const auto offset = small ? bits_as<Offset>(hn::MulEven(bits_as<std::uint32_t>(index),
                                                            bits_as<std::uint32_t>(stride)))
                              : hn::Mul(index, stride);
    hn::StoreU(hn::Add(hn::Add(offset, base), hn::LoadU(d, pattern + at)), d, destinations + at);
  };
  std::int64_t at = 0;
  HWY_UNROLL(2)
  for (; at + lanes_of<Offset> <= count; at += lanes_of<Offset>) {
    one(load_as<Offset>(indices + at), at);
  }
  if (at < count) {
    one(convert(d, hn::LoadN(hn::Rebind<Index, Tag<Offset>>(), indices + at, count - at)), at);
  }
  return hn::AllFalse(d, hn::IsNegative(negative_if_bad));
}

template <class Index>
bool locate(Offset* destinations, const void* indices, std::int64_t count,
            const Addressing<Offset>& addressing) {
  // Before AVX-512, only a product of 32-bit factors is one instruction.
  return (addressing.extent | addressing.stride) >> 32 == 0
             ? locate_all<Index, true>(destinations, elements<Index>(indices), count, addressing)
             : locate_all<Index, false>(destinations, elements<Index>(indices), count, addressing);
}

template <class Index>
bool locate_narrow(std::int32_t* destinations, const void* given, std::int64_t count,
                   const Addressing<std::int32_t>& addressing) {
  const Tag<std::int32_t> d;
  constexpr std::int64_t n = lanes_of<std::int32_t>;
  const Index* indices = elements<Index>(given);
  const auto extent = splat(addressing.extent);
  const auto last = splat(addressing.extent - 1);
  const auto stride = splat(addressing.stride);
  const auto base = splat(addressing.base);
  const std::int32_t* pattern = addressing.pattern;
  auto negative_if_bad = hn::Zero(d);
  auto truncated = hn::Zero(d);
  const auto one = [&](std::int64_t at, const auto& load) HWY_ATTR {
    auto index = bits_as<std::int32_t>(load(at));
    if constexpr (sizeof(Index) == 8) {
      const auto later = bits_as<std::int32_t>(load(at + n / 2));
      const auto high = hn::ConcatOdd(d, later, index);
      index = hn::ConcatEven(d, later, index);
      truncated = hn::Or(truncated, hn::Xor(high, hn::BroadcastSignBit(index)));
    }
    index = hn::Add(index, hn::And(hn::BroadcastSignBit(index), extent));
    negative_if_bad = hn::Or3(negative_if_bad, index, hn::Sub(last, index));
    hn::StoreU(hn::Add(hn::Add(hn::Mul(index, stride), base), hn::LoadU(d, pattern + at)), d,
               destinations + at);
  };
  std::int64_t at = 0;
  for (; at + n <= count; at += n) {
    one(at, [&](std::int64_t i) HWY_ATTR { return hn::LoadU(Tag<Index>(), indices + i); });
  }
  if (at < count) {
    one(at, [&](std::int64_t i) HWY_ATTR {
      i = std::min(i, count);
      return hn::LoadN(Tag<Index>(), indices + i, count - i);
    });
  }
  return hn::AllFalse(d, hn::Or(hn::IsNegative(negative_if_bad), hn::Ne(truncated, hn::Zero(d))));
}

/// In vectors, for a rank that loads can take apart, and extents whose products fit 32 bits.
/// Returns how many it has done, or -1 for a bad index.
template <class Index, int rank>
std::int64_t locate_short_tuples(Offset* destinations, const Index* indices, std::int64_t count,
                                 const TupleAddressing& addressing) {
  const Tag<Offset> d;
  const hn::Rebind<Index, Tag<Offset>> narrow;
  const auto base = splat(addressing.base);
  Vector<Offset> extents[rank];
  Vector<std::uint32_t> strides[rank];
  std::int64_t stride = addressing.stride;
  for (int place = rank - 1; place >= 0; stride *= addressing.extents[place--]) {
    if ((stride | addressing.extents[place]) >> 32 != 0) return 0;
    extents[place] = splat(addressing.extents[place]);
    strides[place] = bits_as<std::uint32_t>(splat(stride));
  }
  auto negative_if_good = splat(Offset{-1});
  std::int64_t at = 0;
  for (; at + lanes_of<Offset> <= count; at += lanes_of<Offset>) {
    hn::Vec<decltype(narrow)> v[rank];
    const Index* from = indices + at * rank;
    if constexpr (rank == 1) v[0] = hn::LoadU(narrow, from);
    if constexpr (rank == 2) hn::LoadInterleaved2(narrow, from, v[0], v[1]);
    if constexpr (rank == 3) hn::LoadInterleaved3(narrow, from, v[0], v[1], v[2]);
    if constexpr (rank == 4) hn::LoadInterleaved4(narrow, from, v[0], v[1], v[2], v[3]);
    auto sum = base;
    HWY_UNROLL(4)
    for (int place = 0; place < rank; ++place) {
      auto index = convert(d, v[place]);
      index = hn::Add(index, hn::IfThenElseZero(hn::IsNegative(index), extents[place]));
      negative_if_good =
          hn::And(negative_if_good, hn::AndNot(index, hn::Sub(index, extents[place])));
      sum =
          hn::Add(sum, bits_as<Offset>(hn::MulEven(bits_as<std::uint32_t>(index), strides[place])));
    }
    hn::StoreU(sum, d, destinations + at);
  }
  return hn::AllTrue(d, hn::IsNegative(negative_if_good)) ? at : -1;
}

template <class Index>
bool locate_tuples(Offset* destinations, const void* tuples, std::int64_t count,
                   const TupleAddressing& addressing) {
  constexpr std::array by_rank = {locate_short_tuples<Index, 1>, locate_short_tuples<Index, 2>,
                                  locate_short_tuples<Index, 3>, locate_short_tuples<Index, 4>};
  const Index* indices = elements<Index>(tuples);
  const std::int64_t rank = addressing.rank;
  std::int64_t at = 0;
  if (rank >= 1 && rank <= std::ssize(by_rank)) {
    at = by_rank[rank - 1](destinations, indices, count, addressing);
    if (at < 0) return false;
  }
  for (; at < count; ++at) {
    Offset flat = 0;
    for (std::int64_t place = 0; place < rank; ++place) {
      const Offset index = indices[at * rank + place];
      const Offset extent = addressing.extents[place];
      if (index < -extent || index >= extent) return false;
      flat = flat * extent + index + (index >> 63 & extent);
    }
    destinations[at] = addressing.base + addressing.stride * flat;
  }
  return true;
}

/// Last vectors first, since they overrun the next slice's start.
void spread(Offset* to, const Offset* starts, std::int64_t count, std::int64_t width) {
  constexpr std::int64_t n = lanes_of<Offset>;
  for (std::int64_t at = (width - 1) / n * n; at >= 0; at -= n) {
    const auto places = hn::Iota(Tag<Offset>(), at);
    HWY_UNROLL(4)
    for (std::int64_t i = 0; i < count; ++i) {
      hn::StoreU(hn::Add(splat(starts[i]), places), Tag<Offset>(), to + i * width + at);
    }
  }
}

/// The OR of `f` over the indices, of which there is at least one.
template <class Index, class F>
HWY_INLINE Vector<Index> any_bits(const Index* indices, std::int64_t count, F f) {
  const Tag<Index> d;
  if (count < lanes_of<Index>) return f(hn::LoadNOr(splat(indices[0]), d, indices, count));
  auto bits = f(hn::LoadU(d, indices + count - lanes_of<Index>));
  for (std::int64_t at = 0; at < count - lanes_of<Index>; at += lanes_of<Index>) {
    bits = hn::Or(bits, f(hn::LoadU(d, indices + at)));
  }
  return bits;
}

template <class Index>
bool in_range(const void* indices, std::int64_t count, std::int64_t extent) {
  const auto last =
      splat(static_cast<Index>(std::min<Offset>(extent - 1, hwy::LimitsMax<Index>())));
  // An index below 0 is in range if its complement is.
  const auto bits = any_bits(elements<Index>(indices), count, [&](Vector<Index> index) HWY_ATTR {
    return hn::Sub(last, hn::Xor(index, hn::BroadcastSignBit(index)));
  });
  return hn::AllFalse(Tag<Index>(), hn::IsNegative(bits));
}

template <class Index>
bool all_equal(const void* indices, std::int64_t count) {
  const auto first = splat(*elements<Index>(indices));
  const auto bits = any_bits(elements<Index>(indices), count,
                             [&](Vector<Index> index) HWY_ATTR { return hn::Xor(index, first); });
  return hn::AllTrue(Tag<Index>(), hn::Eq(bits, splat(Index{0})));
}

template <class Index>
std::int64_t count_repeats(const void* given, std::int64_t count, std::int64_t window) {
  const Tag<Index> d;
  constexpr std::int64_t n = lanes_of<Index>;
  const Index* indices = elements<Index>(given);
  const auto signs = any_bits(indices, count, [](Vector<Index> index) HWY_ATTR { return index; });
  if (!hn::AllFalse(d, hn::IsNegative(signs))) return count;
  auto repeats = hn::Zero(d);
  for (std::int64_t distance = 1; distance < std::min(window, count); ++distance) {
    const std::int64_t pairs = count - distance;
    std::int64_t at = 0;
    HWY_UNROLL(4)
    for (; at + n <= pairs; at += n) {
      const auto equal = hn::Eq(hn::LoadU(d, indices + at), hn::LoadU(d, indices + at + distance));
      repeats = hn::Sub(repeats, hn::VecFromMask(d, equal));
    }
    const auto equal = hn::Eq(hn::LoadNOr(splat(Index{-1}), d, indices + at, pairs - at),
                              hn::LoadN(d, indices + at + distance, pairs - at));
    repeats = hn::Sub(repeats, hn::VecFromMask(d, equal));
  }
  return hn::ReduceSum(d, repeats);
}

template <class Index>
constexpr IndexKernels kernels{locate<Index>,   locate_narrow<Index>, locate_tuples<Index>, spread,
                               in_range<Index>, all_equal<Index>,     count_repeats<Index>};

const IndexKernels& find(DType type) {
  return type == DType::int32 ? kernels<std::int32_t> : kernels<std::int64_t>;
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(index_type)
const IndexKernels& index_kernels(Isa isa, DType index_type) { UPSWEEP_DISPATCH(); }

}  // namespace upsweep::cpu::simd
#endif
