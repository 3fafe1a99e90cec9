// Transposes work on the 128-bit blocks of a vector, whose shuffles are cheap on every target.
// Loads and stores put the blocks in their places.

#if defined(UPSWEEP_CPU_BLOCKS) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_BLOCKS
#undef UPSWEEP_CPU_BLOCKS
#else
#define UPSWEEP_CPU_BLOCKS
#endif

#include "backend/cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* from, std::int64_t pitch) {
  if constexpr (D().MaxBytes() == 16) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(
        d, load_blocks(half, from + pitch * static_cast<std::int64_t>(D().MaxBytes() / 32), pitch),
        load_blocks(half, from, pitch));
  }
}

/// Block b of vector i goes to slab `b * n + i`, in the order of the slabs.
template <class D, class T, int n>
HWY_INLINE void store_blocks(D d, const hn::Vec<D> (&v)[n], T* to, std::int64_t pitch) {
  if constexpr (D().MaxBytes() == 16) {
    HWY_UNROLL(8)
    for (int i = 0; i < n; ++i) hn::StoreU(v[i], d, to + i * pitch);
  } else {
    const hn::Half<D> half;
    hn::Vec<hn::Half<D>> lower[n];
    hn::Vec<hn::Half<D>> upper[n];
    HWY_UNROLL(8)
    for (int i = 0; i < n; ++i) {
      lower[i] = hn::LowerHalf(half, v[i]);
      upper[i] = hn::UpperHalf(half, v[i]);
    }
    store_blocks(half, lower, to, pitch);
    store_blocks(half, upper, to + pitch * n * static_cast<std::int64_t>(D().MaxBytes() / 32),
                 pitch);
  }
}

/// Takes each block as its lanes, or as two halves.
template <class V, int n>
HWY_INLINE void transpose_blocks(V (&v)[n]) {
  const hn::DFromV<V> d;
  using Lane = hn::TFromV<V>;
  const hn::Repartition<std::conditional_t<n == block_lanes<Lane>, Lane, double>, decltype(d)>
      units;
  HWY_UNROLL(3)
  for (int round = 1; round < n; round *= 2) {
    V mixed[n];
    HWY_UNROLL(4)
    for (int i = 0; i < n / 2; ++i) {
      const auto first = hn::BitCast(units, v[i]);
      const auto second = hn::BitCast(units, v[i + n / 2]);
      mixed[2 * i] = hn::BitCast(d, hn::InterleaveLower(units, first, second));
      mixed[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(units, first, second));
    }
    HWY_UNROLL(8)
    for (int i = 0; i < n; ++i) v[i] = mixed[i];
  }
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
