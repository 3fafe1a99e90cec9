#pragma once

// All inline PTX, and all else that only a GPU has. tests/cuda/emulator has a file of this name
// that stands in for it on the host.

#include "common/params.hpp"

using namespace upsweep::cuda;

inline float float_from_half(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

inline u16 half_from_float(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

inline u16 bfloat_from_float(float value) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

/// These two are the hardware's, within a few units in the last place. They flush subnormals.
inline float approximate_exp(float x) {
  x *= 1.44269504F;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline float approximate_log(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x * 0.693147181F;
}

inline u8* dynamic_shared_memory() {
  extern __shared__ __align__(16) u8 memory[];
  return memory;
}

/// Starts a copy from global to shared memory that passes through no register.
template <int Bytes>
void copy_async(void* shared, const void* global) {
  const u32 to = static_cast<u32>(__cvta_generic_to_shared(shared));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global), "n"(Bytes)
                 : "memory");
  }
}

/// Waits for this thread's copies.
inline void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// An address in global memory that the compiler may not derive anew from its terms, which for each
/// step of a walk takes a dozen instructions in place of two.
template <class T>
T* opaque(T* address) {
  // NVRTC fails on a pointer to a struct of one byte here.
  void* untyped = const_cast<void*>(static_cast<const void*>(address));
  asm("" : "+l"(untyped));
  __builtin_assume(__isGlobal(untyped));
  return static_cast<T*>(untyped);
}

/// Keeps ptxas from moving earlier loads down into the branches that use them, where each would
/// wait for the one before. It moves none past a barrier, and this one waits for no other thread.
inline void issue_loads() { __syncwarp(__activemask()); }

inline u64 load_relaxed(const u64* address) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  return word;
}

inline void store_relaxed(u64* address, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}

/// Every kernel starts with this, since it may be launched while the one before it is still
/// running (programmatic dependent launch). It then lets the next one be launched likewise.
inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

inline u64 nanoseconds() {
  u64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
