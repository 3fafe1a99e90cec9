#pragma once

#include <hwy/cache_control.h>

#include <chrono>

#include "core/platform/platform.hpp"

namespace upsweep::cpu {

/// For a wait that is short unless the other thread has lost its core, perhaps to this one. Returns
/// whether it had to sleep.
template <class Condition>
bool spin_until(Condition done) {
  // Sleeping costs about this much, so an ordinary wait must end before it.
  constexpr std::chrono::microseconds spin_limit{100};
  if (done()) return false;
  const auto start = std::chrono::steady_clock::now();
  bool sleeps = false;
  while (!done()) {
    hwy::Pause();
    sleeps = std::chrono::steady_clock::now() - start > spin_limit;
    if (sleeps) platform::sleep_briefly();
  }
  return sleeps;
}

}  // namespace upsweep::cpu
