#pragma once

#include <hwy/cache_control.h>

#include <chrono>

#include "core/platform/platform.hpp"

namespace upsweep::cpu {

/// For a wait that is short unless the other thread has lost its core, perhaps to this one.
template <class Condition>
void spin_until(Condition done) {
  // Sleeping costs about this much, so an ordinary wait must end before it.
  constexpr std::chrono::microseconds spin_limit{100};
  if (done()) return;
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    hwy::Pause();
    if (std::chrono::steady_clock::now() - start > spin_limit) platform::sleep_briefly();
  }
}

}  // namespace upsweep::cpu
