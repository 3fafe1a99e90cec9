#include "cli/bench/clock_warmer.hpp"

#include "api/inspect.hpp"
#include "core/arithmetic.hpp"
#include "upsweep/error.hpp"

namespace upsweep::cli {

ClockWarmer::ClockWarmer(const Device& device) {
  const Tensor from = device.empty(DType::uint8, {64 * MiB});
  Tensor to = device.empty(from.dtype(), from.shape());
  thread_ = std::thread([this, from, to]() mutable {
    while (!stopping_) {
      while (wanted_) std::this_thread::yield();
      const std::scoped_lock lock(turn_);
      try {
        api::time_copies(to, from, 32);
      } catch (const Error&) {
        return;  // The measuring device will report what is wrong with the card.
      }
    }
  });
}

ClockWarmer::~ClockWarmer() {
  stopping_ = true;
  thread_.join();
}

}  // namespace upsweep::cli
