// Kernels that read a scatter's indices.

#include "cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/index.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

using Offset = std::int64_t;

template <class Index, bool small>
HWY_INLINE bool locate_all(Offset* destinations, const Index* indices, std::int64_t count,
                           const Addressing& addressing) {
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
            const Addressing& addressing) {
  // Before AVX-512, only a product of 32-bit factors is one instruction.
  return (addressing.extent | addressing.stride) >> 32 == 0
             ? locate_all<Index, true>(destinations, elements<Index>(indices), count, addressing)
             : locate_all<Index, false>(destinations, elements<Index>(indices), count, addressing);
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
constexpr IndexKernels kernels{locate<Index>, in_range<Index>, all_equal<Index>};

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
