#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace upsweep::cpu {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. A library
/// built with -ffast-math changes that for some threads, and a result must not depend on which ran
/// its task. Kernels also overflow on purpose, and in lanes that they throw away.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(read()) {
    if (differs()) write(standard());
  }
  ~StandardFloatMode() {
    if (differs()) write(saved_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__SSE2__)
  static constexpr std::uint64_t cleared = 0xe040;  // MXCSR: FTZ, rounding, DAZ
  static constexpr std::uint64_t set = 0x1f80;      // The masks of exceptions
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t cleared = 0x1c09f00;  // FPCR: FZ, rounding, traps
  static constexpr std::uint64_t set = 0;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t cleared = 0;
  static constexpr std::uint64_t set = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif

  std::uint64_t standard() const { return (saved_ & ~cleared) | set; }
  bool differs() const { return saved_ != standard(); }

  std::uint64_t saved_;
};

}  // namespace upsweep::cpu
