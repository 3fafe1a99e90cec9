#pragma once

#include <hwy/cache_control.h>

#include <chrono>
#include <thread>

namespace upsweep::cpu {

/// For a wait that is short unless the other thread has lost its core, perhaps to this one.
template <class Condition>
void spin_until(Condition done) {
  // On a busy machine a yield gives away milliseconds, so an ordinary wait must end before one.
  constexpr std::chrono::microseconds spin_limit{100};
  if (done()) return;
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    hwy::Pause();
    if (std::chrono::steady_clock::now() - start > spin_limit) std::this_thread::yield();
  }
}

}  // namespace upsweep::cpu
