#pragma once

#include <cfenv>
#include <limits>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace upsweep::cpu {

/// Tells whether this thread's arithmetic has overflowed or underflowed, from the processor's
/// sticky flags, which cost the arithmetic nothing. It must lie in calls that the compiler cannot
/// see into, as kernels do. Flags that were raised before this was made are raised again after it.
class RangeFlags {
 public:
  RangeFlags() : earlier_(read()) {}
  ~RangeFlags() {
    if (earlier_ != 0) write(earlier_ | read());
  }
  RangeFlags(const RangeFlags&) = delete;
  RangeFlags& operator=(const RangeFlags&) = delete;

  static bool raised() { return read() != 0; }

  /// Whether `work()` raises neither. False, with nothing done, under an emulator that lacks them.
  template <class Work>
  bool stay_clear_in(const Work& work) const {
    static const bool exist = squaring_raises(std::numeric_limits<float>::max()) &&
                              squaring_raises(std::numeric_limits<float>::min());
    if (!exist) return false;
    if (raised()) write(0);
    work();
    return !raised();
  }

 private:
#if defined(__SSE2__)
  // <cfenv> would raise a flag in the x87 unit too, where it sets off a trap that the caller has
  // on.
  static constexpr int both = _MM_EXCEPT_OVERFLOW | _MM_EXCEPT_UNDERFLOW;
  static int read() { return static_cast<int>(_mm_getcsr()) & both; }
  static void write(int flags) { _mm_setcsr((_mm_getcsr() & ~both) | flags); }
#else
  static constexpr int both = FE_OVERFLOW | FE_UNDERFLOW;
  static int read() { return std::fetestexcept(both); }
  static void write(int flags) {
    std::feclearexcept(both);
    std::feraiseexcept(flags);  // `StandardFloatMode` has turned the traps off.
  }
#endif

  static bool squaring_raises(float value) {
    write(0);
    volatile float number = value;
    number = number * number;
    return raised();
  }

  int earlier_;
};

}  // namespace upsweep::cpu
