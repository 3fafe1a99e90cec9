#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace upsweep::cpu {

/// While it lives, this thread rounds to nearest and keeps subnormals. A library built with
/// -ffast-math changes that for some threads, and a result must not depend on which ran its task.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(read()) {
    if (differs()) write(saved_ & ~deviations);
  }
  ~StandardFloatMode() {
    if (differs()) write(saved_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__SSE2__)
  static constexpr std::uint64_t deviations = 0xe040;  // MXCSR: FTZ, rounding, DAZ
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t deviations = 0x1c00000;  // FPCR: FZ, rounding
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t deviations = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif

  bool differs() const { return (saved_ & deviations) != 0; }

  std::uint64_t saved_;
};

}  // namespace upsweep::cpu
