// What all vector kernels build on. Like each -inl file, it is compiled once for each target.

#if defined(UPSWEEP_CPU_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_VECTORS
#undef UPSWEEP_CPU_VECTORS
#else
#define UPSWEEP_CPU_VECTORS
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "backend/cpu/prefetch.hpp"
#include "backend/cpu/simd/kernels.hpp"
#include "core/arithmetic.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr std::int64_t lanes_of = hn::MaxLanes(Tag<T>());
/// The lanes of a 128-bit block.
template <class T>
inline constexpr int block_lanes = 16 / sizeof(T);

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T, class V>
HWY_INLINE Vector<T> bits_as(V v) {
  return hn::BitCast(Tag<T>(), v);
}

template <class T>
HWY_INLINE const T* elements(const void* memory) {
  return static_cast<const T*>(memory);
}

template <class T>
HWY_INLINE T* elements(void* memory) {
  return static_cast<T*>(memory);
}

inline constexpr bool converts_float16 =
    HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM_A64 && (HWY_TARGET & HWY_ALL_NEON) != 0);

/// Lane by lane, between types of any sizes. 16-bit floats go by way of float32.
template <class D, class V>
HWY_INLINE hn::Vec<D> convert(D d, V v) {
  using To = hn::TFromD<D>;
  using From = hn::TFromV<V>;
  if constexpr (sizeof(To) == sizeof(From)) {
    return hn::BitCast(d, v);
  } else if constexpr ((hwy::IsSpecialFloat<To>() && sizeof(From) == 8) ||
                       (hwy::IsSpecialFloat<From>() && sizeof(To) == 8)) {
    return convert(d, convert(hn::Rebind<float, D>(), v));
  } else if constexpr (std::is_same_v<From, hwy::float16_t> && !converts_float16) {
    // Highway's stand-in for the instruction takes infinity and NaN for numbers.
    const auto wide = hn::PromoteTo(d, v);
    return hn::Or(wide, hn::IfThenElseZero(hn::Ge(hn::Abs(wide), hn::Set(d, 65536)), hn::Inf(d)));
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return hn::PromoteTo(d, v);
  } else if constexpr (hwy::IsFloat<From>()) {
    return hn::DemoteTo(d, v);
  } else {
    return hn::TruncateTo(d, v);
  }
}

template <class Lane, class T>
HWY_INLINE Vector<Lane> load_as(const T* from) {
  return convert(Tag<Lane>(), hn::LoadU(hn::Rebind<T, Tag<Lane>>(), from));
}

template <class T, class V>
HWY_INLINE void store_as(V v, T* to) {
  const hn::Rebind<T, hn::DFromV<V>> d;
  hn::StoreU(convert(d, v), d, to);
}

/// The lesser and the greater of two floats; `b` where they are equal, or either is NaN.
template <class V>
HWY_INLINE V lesser_or_second(V a, V b) {
  return HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2 ? hn::Min(a, b)
                                                : hn::IfThenElse(hn::Lt(a, b), a, b);
}

template <class V>
HWY_INLINE V greater_or_second(V a, V b) {
  return HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2 ? hn::Max(a, b)
                                                : hn::IfThenElse(hn::Gt(a, b), a, b);
}

/// A value of several numbers in each lane.
template <class T, int count>
struct Pack {
  using Lane = T;
  static constexpr int planes = count;

  Vector<T> at[count];
};

template <class P>
HWY_INLINE P load_pack(Carries carries, std::int64_t column) {
  using T = typename P::Lane;
  P pack;
  HWY_UNROLL(2)
  for (int i = 0; i < P::planes; ++i) {
    pack.at[i] = hn::LoadU(Tag<T>(), elements<T>(carries.plane(i)) + column);
  }
  return pack;
}

template <class T, int planes>
HWY_INLINE void store_pack(const Pack<T, planes>& pack, Carries carries, std::int64_t column) {
  HWY_UNROLL(2)
  for (int i = 0; i < planes; ++i) {
    hn::StoreU(pack.at[i], Tag<T>(), elements<T>(carries.plane(i)) + column);
  }
}

template <class Mask, class P>
HWY_INLINE P select(Mask mask, P yes, const P& no) {
  HWY_UNROLL(2)
  for (int i = 0; i < P::planes; ++i) yes.at[i] = hn::IfThenElse(mask, yes.at[i], no.at[i]);
  return yes;
}

template <class P, class Indices>
HWY_INLINE P shuffle(P pack, Indices indices) {
  HWY_UNROLL(2)
  for (int i = 0; i < P::planes; ++i) pack.at[i] = hn::TableLookupLanes(pack.at[i], indices);
  return pack;
}

/// How many vectors that take up so many `bytes` share a prefetch. That is at most a block.
template <std::int64_t bytes>
inline constexpr int vectors_a_line = std::clamp<int>(64 / bytes, 1, block_vectors);

/// Walks a `Lookahead` in step with a kernel that goes down `span` columns from `column`.
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(const Lookahead& ahead, std::int64_t column, std::int64_t span,
                        std::int64_t rows)
      : at_(ahead.start + column * ahead.element_bytes * (ahead.pitch == 0 ? rows : 1)),
        step_(ahead.pitch == 0 ? span * ahead.element_bytes : ahead.pitch) {}

  HWY_INLINE void fetch(std::uintptr_t offset = 0) const { prefetch_address(at_ + offset); }
  HWY_INLINE void advance(std::int64_t steps = 1) { at_ += steps * step_; }

 private:
  std::uintptr_t at_;
  std::int64_t step_;
};

/// Works a `PendingStores` off in step with a kernel.
class Streamer {
 public:
  HWY_INLINE explicit Streamer(const PendingStores& pending_stores)
      : to_end_(elements<std::uint8_t>(pending_stores.to + pending_stores.bytes)),
        from_end_(elements<std::uint8_t>(pending_stores.from + pending_stores.bytes)),
        at_(-pending_stores.bytes),
        next_(pending_stores.next) {}

  /// Streams `bytes`, or one vector if that is more.
  template <std::int64_t bytes>
  HWY_INLINE void advance() {
    const Tag<std::uint8_t> d;
    constexpr std::int64_t step = std::max(bytes, size);
    if (at_ > -step) return;
    HWY_UNROLL(4)
    for (std::int64_t i = 0; i < step; i += size) {
      hn::Stream(hn::LoadU(d, from_end_ + at_ + i), d, to_end_ + at_ + i);
    }
    at_ += step;
  }

  /// Goes on to the next row, if there is one and this has less than `bytes` left.
  template <std::int64_t bytes>
  HWY_INLINE void turn() {
    if (at_ <= -bytes || next_ == nullptr) return;
    while (at_ < 0) advance<size>();
    *this = Streamer(*next_);
  }

  HWY_INLINE PendingStores left() const {
    return {reinterpret_cast<std::byte*>(to_end_ + at_),
            reinterpret_cast<const std::byte*>(from_end_ + at_), -at_, next_};
  }

 private:
  static constexpr std::int64_t size = lanes_of<std::uint8_t>;

  std::uint8_t* to_end_;
  const std::uint8_t* from_end_;
  std::int64_t at_;
  const PendingStores* next_;
};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
