#include "cli/bench/stopwatch.hpp"

#include <algorithm>
#include <vector>

namespace upsweep::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// An idle GPU runs at about half speed, and takes this long to recover.
constexpr auto warm_up = 50ms;
/// Clocks stay up through a pause this short.
constexpr auto short_pause = 10ms;
/// Long enough to hide the timer's grain and the cost of starting a batch.
constexpr double batch_seconds = 2e-3;
constexpr double most_repeats = 200;

int repeats_for(double seconds) {
  return static_cast<int>(std::clamp(batch_seconds / std::max(seconds, 1e-9), 1.0, most_repeats));
}

}  // namespace

double Stopwatch::median_seconds(const std::function<double(int)>& time_runs) {
  // The first run compiles and allocates, which is no part of warming up.
  double each = time_runs(1);
  const Clock::time_point start = Clock::now();
  const bool cold = start - last_busy_ > short_pause;
  const auto batch = [&] {
    const int repeats = repeats_for(each);
    return each = time_runs(repeats) / repeats;
  };
  const bool brief = each < std::chrono::duration<double>(warm_up).count();
  while (brief && cold && Clock::now() - start < warm_up) batch();

  std::vector<double> samples(each < 0.02 ? 7 : each < 0.1 ? 5 : each < 1 ? 3 : 1);
  std::ranges::generate(samples, batch);
  last_busy_ = Clock::now();
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace upsweep::cli
