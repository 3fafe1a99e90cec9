#pragma once

#include <cfenv>
#include <limits>

namespace upsweep::cpu {

/// Tells whether this thread's arithmetic has overflowed or underflowed, from the processor's
/// sticky flags, which cost the arithmetic nothing. It must lie in calls that the compiler cannot
/// see into, as kernels do. Flags that were raised before this was made are raised again after it.
class RangeFlags {
 public:
  RangeFlags() : earlier_(std::fetestexcept(both)) {
    if (earlier_ != 0) std::fegetexceptflag(&saved_, earlier_);
  }
  ~RangeFlags() {
    if (earlier_ != 0) std::fesetexceptflag(&saved_, earlier_);
  }
  RangeFlags(const RangeFlags&) = delete;
  RangeFlags& operator=(const RangeFlags&) = delete;

  static bool raised() { return std::fetestexcept(both) != 0; }

  /// Whether `work()` raises neither. False, with nothing done, under an emulator that lacks them.
  template <class Work>
  bool stay_clear_in(const Work& work) const {
    static const bool exist = squaring_raises(std::numeric_limits<float>::max()) &&
                              squaring_raises(std::numeric_limits<float>::min());
    if (!exist) return false;
    if (raised()) std::feclearexcept(both);
    work();
    return !raised();
  }

 private:
  static constexpr int both = FE_OVERFLOW | FE_UNDERFLOW;

  static bool squaring_raises(float value) {
    std::feclearexcept(both);
    volatile float number = value;
    number = number * number;
    return raised();
  }

  int earlier_;
  std::fexcept_t saved_{};
};

}  // namespace upsweep::cpu
