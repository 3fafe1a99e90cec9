// Kernels that move elements without combining them: conversions, streaming and transposes.

#include "cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/move.cpp"
#include <hwy/foreach_target.h>

#include "core/types.hpp"
#include "cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

template <class To, class From>
void convert_run(void* to, const void* from, std::int64_t count) {
  using Wide = std::conditional_t<(sizeof(To) > sizeof(From)), To, From>;
  constexpr std::int64_t n = lanes_of<Wide>;
  const hn::Rebind<To, Tag<Wide>> d_to;
  const hn::Rebind<From, Tag<Wide>> d_from;
  const auto one = [&](void* y, const void* x, std::int64_t at) HWY_ATTR {
    hn::StoreU(convert(d_to, hn::LoadU(d_from, elements<From>(x) + at)), d_to,
               elements<To>(y) + at);
  };
  if (count < n) {
    if (count == 0) return;
    Wide x[n] = {};
    Wide y[n];
    std::memcpy(x, from, count * sizeof(From));
    one(y, x, 0);
    std::memcpy(to, y, count * sizeof(To));
    return;
  }
  HWY_UNROLL(2)
  for (std::int64_t at = 0; at < count - n; at += n) one(to, from, at);
  one(to, from, count - n);
}

template <class Wide>
Convert float_converter(DType narrow, bool widens) {
  using hwy::bfloat16_t, hwy::float16_t;
  if (narrow == DType::float16) {
    return widens ? convert_run<Wide, float16_t> : convert_run<float16_t, Wide>;
  }
  if (narrow == DType::bfloat16) {
    return widens ? convert_run<Wide, bfloat16_t> : convert_run<bfloat16_t, Wide>;
  }
  return widens ? convert_run<double, float> : convert_run<float, double>;
}

template <class From>
Convert truncator(DType to) {
  if (size_of(to) == 1) return convert_run<std::uint8_t, From>;
  if (size_of(to) == 2) return convert_run<std::uint16_t, From>;
  return convert_run<std::uint32_t, std::uint64_t>;
}

Convert converter(DType to, DType from) {
  const bool widens = size_of(to) > size_of(from);
  const DType narrow = widens ? from : to;
  switch (widens ? to : from) {
    case DType::float32: return float_converter<float>(narrow, widens);
    case DType::float64: return float_converter<double>(narrow, widens);
    default: break;
  }
  if (!widens) {
    return size_of(from) == 4 ? truncator<std::uint32_t>(to) : truncator<std::uint64_t>(to);
  }
  switch (from) {
    case DType::int8: return convert_run<std::int32_t, std::int8_t>;
    case DType::int16: return convert_run<std::int32_t, std::int16_t>;
    case DType::uint16: return convert_run<std::uint32_t, std::uint16_t>;
    case DType::uint32: return convert_run<std::uint64_t, std::uint32_t>;
    default: return convert_run<std::uint32_t, std::uint8_t>;
  }
}

void stream(const Backlog& backlog) {
  Streamer streamer(backlog);
  constexpr int line = 64 / lanes_of<std::uint8_t>;
  for (std::int64_t lines = backlog.bytes / 64; lines > 0; --lines) streamer.advance<line>();
  for (int part = 1; part < line; ++part) streamer.advance<1>();
}

// Transposes work on the 128-bit blocks of a vector, whose shuffles are cheap on every target.
// Loads and stores put the blocks in their places.

template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* from, std::int64_t pitch) {
  if constexpr (D().MaxBytes() == 16) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + pitch * (D().MaxBytes() / 32), pitch),
                       load_blocks(half, from, pitch));
  }
}

/// Block b of vector i goes to slab `b * block_lanes + i`, in the order of the slabs.
template <class D, class T>
HWY_INLINE void store_blocks(D d, const hn::Vec<D> (&v)[block_lanes<T>], T* to,
                             std::int64_t pitch) {
  if constexpr (D().MaxBytes() == 16) {
    HWY_UNROLL(4)
    for (int i = 0; i < block_lanes<T>; ++i) hn::StoreU(v[i], d, to + i * pitch);
  } else {
    const hn::Half<D> half;
    hn::Vec<hn::Half<D>> lower[block_lanes<T>];
    hn::Vec<hn::Half<D>> upper[block_lanes<T>];
    HWY_UNROLL(4)
    for (int i = 0; i < block_lanes<T>; ++i) {
      lower[i] = hn::LowerHalf(half, v[i]);
      upper[i] = hn::UpperHalf(half, v[i]);
    }
    store_blocks(half, lower, to, pitch);
    store_blocks(half, upper, to + pitch * static_cast<std::int64_t>(hn::MaxLanes(half)), pitch);
  }
}

template <class V, int n>
HWY_INLINE void transpose_blocks(V (&v)[n]) {
  const hn::DFromV<V> d;
  HWY_UNROLL(2)
  for (int round = 1; round < n; round *= 2) {
    V mixed[n];
    HWY_UNROLL(2)
    for (int i = 0; i < n / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + n / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + n / 2]);
    }
    HWY_UNROLL(4)
    for (int i = 0; i < n; ++i) v[i] = mixed[i];
  }
}

template <class T>
void to_columns(std::byte* to, const std::byte* from, const Slabs& given) {
  constexpr int n = block_lanes<T>;
  const Tag<T> d;
  const Slabs slabs = given;
  const auto row = [&](std::int64_t at) {
    return elements<T>(to) + (slabs.row_of != nullptr ? slabs.row_of[at] : at) * slabs.count;
  };
  const std::int64_t whole = slabs.count / lanes_of<T> * lanes_of<T>;
  Prefetcher prefetcher(slabs.ahead, 0, lanes_of<T> * std::min<std::int64_t>(n, slabs.size), 1);
  for (std::int64_t at = 0; at < slabs.size; at += n) {
    const std::int64_t valid = slabs.size - at;
    T* rows[n];
    HWY_UNROLL(4)
    for (int i = 0; i < n; ++i) rows[i] = row(i < valid ? at + i : at);
    const T* x = elements<T>(from) + at;
    for (std::int64_t slab = 0; slab < whole; slab += lanes_of<T>) {
      Vector<T> v[n];
      HWY_UNROLL(4)
      for (int i = 0; i < n; ++i) {
        v[i] = load_blocks(d, x + (slab + i) * slabs.pitch, n * slabs.pitch);
        if (i * sizeof(v[i]) % 64 == 0) prefetcher.fetch(i * sizeof(v[i]));
      }
      prefetcher.advance();
      transpose_blocks(v);
      // Backwards, since what lies past the slab's end is aimed at the first of these rows.
      HWY_UNROLL(4)
      for (int i = n - 1; i >= 0; --i) hn::StoreU(v[i], d, rows[i] + slab);
    }
  }
  for (std::int64_t slab = whole; slab < slabs.count; ++slab) {
    for (std::int64_t at = 0; at < slabs.size; ++at) {
      std::memcpy(row(at) + slab, elements<T>(from) + slab * slabs.pitch + at, sizeof(T));
    }
  }
}

template <class T>
void to_slabs(std::byte* to, const std::byte* from, const Slabs& given) {
  constexpr int n = block_lanes<T>;
  const Tag<T> d;
  const Slabs slabs = given;
  const std::int64_t whole = slabs.count / lanes_of<T> * lanes_of<T>;
  // Backwards, so that what overruns a slab's end is overwritten by the start of the next.
  for (std::int64_t at = (slabs.size - 1) / n * n; at >= 0; at -= n) {
    const T* rows[n];
    HWY_UNROLL(4)
    for (int i = 0; i < n; ++i) {
      rows[i] = elements<T>(from) + std::min(at + i, slabs.size - 1) * slabs.count;
    }
    for (std::int64_t slab = 0; slab < whole; slab += lanes_of<T>) {
      Vector<T> v[n];
      HWY_UNROLL(4)
      for (int i = 0; i < n; ++i) v[i] = hn::LoadU(d, rows[i] + slab);
      transpose_blocks(v);
      store_blocks(d, v, elements<T>(to) + slab * slabs.pitch + at, slabs.pitch);
    }
  }
  for (std::int64_t slab = whole; slab < slabs.count; ++slab) {
    for (std::int64_t at = 0; at < slabs.size; ++at) {
      std::memcpy(elements<T>(to) + slab * slabs.pitch + at,
                  elements<T>(from) + at * slabs.count + slab, sizeof(T));
    }
  }
}

constexpr MoveKernels kernels{converter,
                              stream,
                              {to_columns<std::uint32_t>, to_columns<std::uint64_t>},
                              {to_slabs<std::uint32_t>, to_slabs<std::uint64_t>}};

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED kernels
const MoveKernels& move_kernels(Isa isa) { UPSWEEP_DISPATCH(); }

void flush_streams() { hwy::FlushStream(); }

}  // namespace upsweep::cpu::simd
#endif
