#pragma once

// Stands in for common/intrinsics.cuh, and for what CUDA builds in, when a kernel is compiled for
// the host. One thread runs at a time, so atomics are plain operations.

#include "../interface.hpp"
#include "common/params.hpp"

using namespace upsweep::cuda;

static const emulator::Runtime* runtime;

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __forceinline__ inline
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx (runtime->thread)
#define blockIdx (runtime->block)
#define blockDim (runtime->block_size)
#define gridDim (runtime->grid_size)
#define memcpy __builtin_memcpy

inline void __syncthreads() { runtime->synchronize_block(false); }
inline int __syncthreads_or(bool vote) { return runtime->synchronize_block(vote); }
inline void __syncwarp() { runtime->exchange(0); }
inline void __threadfence_system() {}
inline void __trap() { __builtin_abort(); }

inline u32 __shfl_xor_sync(u32, u32 value, int distance) {
  const u32 lane = threadIdx.x % warp_size;
  return runtime->exchange(value)[lane ^ distance];
}

inline u32 __ballot_sync(u32, bool vote) {
  const u32* votes = runtime->exchange(vote);
  u32 mask = 0;
  for (int lane = 0; lane < warp_size; ++lane) mask |= u32(votes[lane] == 1) << lane;
  return mask;
}

inline int __ffs(u32 bits) { return __builtin_ffs(int(bits)); }
inline int __ffsll(u64 bits) { return __builtin_ffsll(i64(bits)); }
inline int __popc(u32 bits) { return __builtin_popcount(bits); }
inline u64 __umul64hi(u64 a, u64 b) { return u64(static_cast<unsigned __int128>(a) * b >> 64); }

template <class T>
T __ldcg(const T* address) {
  return *address;
}
template <class T>
T __ldcs(const T* address) {
  return *address;
}
// NOLINTEND(bugprone-reserved-identifier)

template <class T>
T atomicCAS(T* address, T expected, T value) {
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}
template <class T>
T atomicAdd(T* address, T value) {
  return atomicCAS(address, *address, T(*address + value));
}
template <class T>
T atomicMax(T* address, T value) {
  return atomicCAS(address, *address, *address < value ? value : *address);
}

#define FLOAT_AND_DOUBLE(name)              \
  template <class... More>                  \
  float name(float x, More... more) {       \
    return __builtin_##name##f(x, more...); \
  }                                         \
  template <class... More>                  \
  double name(double x, More... more) {     \
    return __builtin_##name(x, more...);    \
  }
FLOAT_AND_DOUBLE(exp)
FLOAT_AND_DOUBLE(fabs)
FLOAT_AND_DOUBLE(fma)
FLOAT_AND_DOUBLE(fmax)
FLOAT_AND_DOUBLE(fmin)
FLOAT_AND_DOUBLE(log)
FLOAT_AND_DOUBLE(rint)
FLOAT_AND_DOUBLE(sqrt)

inline float float_from_half(u16 bits) { return __builtin_bit_cast(_Float16, bits); }
inline u16 half_from_float(float value) { return __builtin_bit_cast(u16, _Float16(value)); }

inline u16 bfloat_from_float(float value) {
  const u32 bits = __builtin_bit_cast(u32, value);
  return value != value ? 0x7fff : u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

inline float approximate_exp(float x) { return exp(x); }
inline float approximate_log(float x) { return log(x); }

inline u8* dynamic_shared_memory() { return runtime->shared_memory; }

template <int Bytes>
void copy_async(void* shared, const void* global) {
  runtime->start_copy(shared, global, Bytes);
}
inline void wait_for_copies() { runtime->finish_copies(); }

inline void prefetch_to_l2(const void*) {}

template <class T>
T* opaque(T* address) {
  return address;
}

inline void issue_loads() {}

inline u64 load_relaxed(const u64* address) {
  runtime->count_poll();
  return *address;
}
inline void store_relaxed(u64* address, u64 word) { *address = word; }

inline void wait_for_previous_kernel() {}

inline u64 nanoseconds() {
  static u64 time = 0;
  return time += 1'000'000;
}

namespace emulator {

template <class Call>
void unpack(const char*, const Call& call) {
  call();
}

/// Calls `call` with the parameters that lie one after another at `bytes`.
template <class First, class... Rest, class Call>
void unpack(const char* bytes, const Call& call) {
  static_assert(sizeof(First) % 8 == 0, "the planner passes parameters as 8-byte words");
  unpack<Rest...>(bytes + sizeof(First), [&](const Rest&... rest) {
    call(*reinterpret_cast<const First*>(bytes), rest...);
  });
}

template <auto Kernel, class... Parameters>
constexpr Entry entry_of(void (*)(Parameters...)) {
  return {[](const Runtime* given, const void* parameters) {
            runtime = given;
            unpack<Parameters...>(static_cast<const char*>(parameters), Kernel);
          },
          (sizeof(Parameters) + ...)};
}

}  // namespace emulator
