#pragma once

#include <chrono>
#include <functional>

namespace upsweep::cli {

/// Times work on one device, whose clocks it first warms if they have had time to fall.
class Stopwatch {
 public:
  /// The seconds that one run takes, as the median of several batches. `time_runs(n)` gives the
  /// seconds for n runs back to back.
  double median_seconds(const std::function<double(int)>& time_runs);

 private:
  std::chrono::steady_clock::time_point last_busy_{};
};

}  // namespace upsweep::cli
