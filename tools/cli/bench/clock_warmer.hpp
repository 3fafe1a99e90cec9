#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "upsweep/device.hpp"

namespace upsweep::cli {

/// Keeps a GPU busy between measurements. A card that idles while inputs are made and shaders
/// compile lowers its clocks, and takes far longer than any warm-up to raise them again.
class ClockWarmer {
 public:
  /// `device` is a second handle on the card, for the warmer alone.
  explicit ClockWarmer(const Device& device);
  ~ClockWarmer();

  /// Runs `measure` with the card to itself.
  template <class Measure>
  auto paused(Measure&& measure) {
    wanted_ = true;
    const std::scoped_lock lock(turn_);
    wanted_ = false;
    return measure();
  }

 private:
  std::atomic<bool> wanted_ = false;
  std::mutex turn_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace upsweep::cli
