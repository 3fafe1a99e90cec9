#pragma once

#include <hwy/cache_control.h>

#include <chrono>
#include <thread>

namespace upsweep::cpu {

/// For a wait that is short unless the other thread has lost its core, perhaps to this one.
template <class Condition>
void spin_until(Condition done) {
  // Sleeping costs about this much, so an ordinary wait must end before it. A yield would cost more
  // on a busy machine, where it gives away the rest of a time slice.
  constexpr std::chrono::microseconds spin_limit{100};
  if (done()) return;
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    hwy::Pause();
    if (std::chrono::steady_clock::now() - start > spin_limit)
      std::this_thread::sleep_for(spin_limit / 2);
  }
}

}  // namespace upsweep::cpu
