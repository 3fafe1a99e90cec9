// Kernels that move elements without combining them: conversions, streaming, gathers and
// transposes.

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/move.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/blocks-inl.hpp"
#include "core/types.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

/// With `is_bool`, any byte but 0 becomes 1.
template <class To, class From, bool is_bool = false>
void convert_run(void* to, const void* from, std::int64_t count) {
  using Wide = std::conditional_t<(sizeof(To) > sizeof(From)), To, From>;
  constexpr std::int64_t n = lanes_of<Wide>;
  const hn::Rebind<To, Tag<Wide>> d_to;
  const hn::Rebind<From, Tag<Wide>> d_from;
  const auto one = [&](void* y, const void* x, std::int64_t at) HWY_ATTR {
    auto v = hn::LoadU(d_from, elements<From>(x) + at);
    if constexpr (is_bool) v = hn::Min(v, hn::Set(d_from, 1));
    hn::StoreU(convert(d_to, v), d_to, elements<To>(y) + at);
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

template <class Wide>
Convert extender(DType from) {
  switch (from) {
    case DType::int8: return convert_run<Wide, std::int8_t>;
    case DType::int16: return convert_run<Wide, std::int16_t>;
    case DType::int32: return convert_run<std::int64_t, std::int32_t>;
    case DType::uint16: return convert_run<hwy::MakeUnsigned<Wide>, std::uint16_t>;
    case DType::uint32: return convert_run<std::uint64_t, std::uint32_t>;
    case DType::boolean: return convert_run<hwy::MakeUnsigned<Wide>, std::uint8_t, true>;
    default: return convert_run<hwy::MakeUnsigned<Wide>, std::uint8_t>;
  }
}

Convert converter(DType to, DType from) {
  const bool widens = size_of(to) > size_of(from);
  const DType narrow = widens ? from : to;
  switch (widens ? to : from) {
    case DType::float32: return float_converter<float>(narrow, widens);
    case DType::float64: return float_converter<double>(narrow, widens);
    default: break;
  }
  if (widens) return size_of(to) == 4 ? extender<std::int32_t>(from) : extender<std::int64_t>(from);
  return size_of(from) == 4 ? truncator<std::uint32_t>(to) : truncator<std::uint64_t>(to);
}

void copy(void* to, const void* from, std::int64_t bytes) {
  const Tag<std::uint8_t> d;
  constexpr std::int64_t n = lanes_of<std::uint8_t>;
  if (bytes < 4 * n) return void(std::memcpy(to, from, bytes));
  const auto vectors = [&](std::int64_t at, int count) HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(4)
    for (int i = 0; i < count; ++i, at += n) {
      hn::StoreU(hn::LoadU(d, elements<std::uint8_t>(from) + at), d,
                 elements<std::uint8_t>(to) + at);
    }
  };
  vectors(0, 1);
  const auto aligned = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % n);
  for (std::int64_t at = aligned; at < bytes - 4 * n; at += 4 * n) vectors(at, 4);
  vectors(bytes - 4 * n, 4);
}

void stream(const PendingStores& pending_stores) {
  for (const PendingStores* row = &pending_stores; row != nullptr; row = row->next) {
    Streamer streamer(*row);
    for (std::int64_t lines = row->bytes / 64; lines > 0; --lines) streamer.advance<64>();
    for (int part = 1; part < 64 / lanes_of<std::uint8_t>; ++part) streamer.advance<1>();
  }
}

/// Each round has addresses of its own, so that no load waits for the address of the one before.
template <class T>
void gather(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t step) {
  T* y = elements<T>(to);
  const T* x = elements<T>(from);
  std::int64_t at = 0;
  for (; at + 4 <= count; at += 4) {
    const T* first = x + at * step;
    const T four[] = {first[0], first[step], first[2 * step], first[3 * step]};
    std::memcpy(y + at, four, sizeof(four));
  }
  for (; at < count; ++at) y[at] = x[at * step];
}

/// By whole vectors, for steps that loads can take apart. Those would read past the last element,
/// so it goes alone.
template <class T, int step>
void deinterleave(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t) {
  constexpr std::int64_t n = lanes_of<T>;
  if (count <= n) return gather<T>(to, from, count, step);
  const Tag<T> d;
  const auto one = [&](std::int64_t at) HWY_ATTR __attribute__((always_inline)) {
    Vector<T> v[step];
    const T* x = elements<T>(from) + at * step;
    if constexpr (step == 2) hn::LoadInterleaved2(d, x, v[0], v[1]);
    if constexpr (step == 3) hn::LoadInterleaved3(d, x, v[0], v[1], v[2]);
    if constexpr (step == 4) hn::LoadInterleaved4(d, x, v[0], v[1], v[2], v[3]);
    hn::StoreU(v[0], d, elements<T>(to) + at);
  };
  const std::int64_t last = count - 1;
  HWY_UNROLL(2)
  for (std::int64_t at = 0; at < last - n; at += n) one(at);
  one(last - n);
  elements<T>(to)[last] = elements<T>(from)[last * step];
}

Gather gatherer(std::int64_t element_bytes, std::int64_t step) {
  const auto of = [step]<class T>(T) -> Gather {
    if (step == 2) return deinterleave<T, 2>;
    if (step == 3) return deinterleave<T, 3>;
    return step == 4 ? deinterleave<T, 4> : gather<T>;
  };
  if (element_bytes <= 2) return element_bytes == 1 ? of(std::uint8_t{}) : of(std::uint16_t{});
  return element_bytes == 4 ? of(std::uint32_t{}) : of(std::uint64_t{});
}

/// Has a lane for each slab that is transposed at once. The last such group may overlap the one
/// before.
template <class T>
using SlabsTag = hn::CappedTag<T, most_lanes>;

/// Takes one step for each block of each vector of slabs.
template <class T>
HWY_INLINE Prefetcher prefetcher_for(const Slabs& slabs) {
  constexpr std::int64_t lanes = hn::MaxLanes(SlabsTag<T>());
  const std::int64_t blocks = std::max<std::int64_t>(1, ceil_div(slabs.size, block_lanes<T>));
  return {slabs.ahead, 0, ceil_div(lanes * slabs.size, blocks), 1};
}

template <class T>
void to_columns(std::byte* to, const std::byte* from, const Slabs& given) {
  constexpr int n = block_lanes<T>;
  const SlabsTag<T> d;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  const Slabs slabs = given;
  const auto row = [&](std::int64_t at) {
    return elements<T>(to) + (slabs.row_of != nullptr ? slabs.row_of[at] : at) * slabs.count;
  };
  const std::int64_t whole = slabs.count >= lanes ? slabs.count : 0;
  Prefetcher prefetcher = prefetcher_for<T>(slabs);
  for (std::int64_t at = 0; at < slabs.size; at += n) {
    const std::int64_t valid = slabs.size - at;
    T* rows[n];
    HWY_UNROLL(8)
    for (int i = 0; i < n; ++i) rows[i] = row(i < valid ? at + i : at);
    const T* x = elements<T>(from) + at;
    for (std::int64_t next = 0; next < whole; next += lanes) {
      const std::int64_t slab = std::min(next, whole - lanes);
      hn::Vec<SlabsTag<T>> v[n];
      HWY_UNROLL(8)
      for (int i = 0; i < n; ++i) {
        v[i] = load_blocks(d, x + (slab + i) * slabs.pitch, n * slabs.pitch);
        if (i * sizeof(v[i]) % 64 == 0) prefetcher.fetch(i * sizeof(v[i]));
      }
      prefetcher.advance();
      transpose_blocks(v);
      // Backwards, since what lies past the slab's end is aimed at the first of these rows.
      HWY_UNROLL(8)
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
  const SlabsTag<T> d;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  const Slabs slabs = given;
  const std::int64_t whole = slabs.count >= lanes ? slabs.count : 0;
  Prefetcher prefetcher = prefetcher_for<T>(slabs);
  const std::int64_t in_blocks = slabs.size / n * n;
  for (std::int64_t next = 0; next < whole; next += lanes) {
    const std::int64_t slab = std::min(next, whole - lanes);
    const T* x = elements<T>(from) + slab;
    T* y = elements<T>(to) + slab * slabs.pitch;
    const auto block = [&](std::int64_t at, std::int64_t valid) HWY_ATTR
        __attribute__((always_inline)) {
          hn::Vec<SlabsTag<T>> v[n];
          HWY_UNROLL(8)
          for (int i = 0; i < n; ++i) {
            v[i] = hn::LoadU(d, x + (at + (i < valid ? i : 0)) * slabs.count);
            if (i * sizeof(v[i]) % 128 == 0) prefetcher.fetch(i * sizeof(v[i]) / 2);
          }
          prefetcher.advance();
          transpose_blocks(v);
          store_blocks(d, v, y + at, slabs.pitch);
        };
    // The end comes first, so that what overruns a slab is overwritten by the start of the next.
    if (in_blocks < slabs.size) block(in_blocks, slabs.size - in_blocks);
    for (std::int64_t at = 0; at < in_blocks; at += n) block(at, n);
  }
  for (std::int64_t slab = whole; slab < slabs.count; ++slab) {
    for (std::int64_t at = 0; at < slabs.size; ++at) {
      std::memcpy(elements<T>(to) + slab * slabs.pitch + at,
                  elements<T>(from) + at * slabs.count + slab, sizeof(T));
    }
  }
}

template <class T>
constexpr Transposes transposes{to_columns<T>, to_slabs<T>};

constexpr MoveKernels kernels{
    converter,
    copy,
    stream,
    gatherer,
    {transposes<std::uint16_t>, transposes<std::uint32_t>, transposes<std::uint64_t>}};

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
