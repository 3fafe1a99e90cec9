#include "backend/cpu/scatter/updates.hpp"

namespace upsweep::cpu {
namespace {

/// Updates that repeat within so many are laid out whole, which then serves every position.
constexpr std::int64_t short_period = 2048;

}  // namespace

const std::byte* ScatterWorkspace::read_broadcast(std::int64_t position, std::int64_t count) {
  const auto [channels, run] = updates_.broadcast;
  const std::int64_t period = run * channels;
  std::int64_t at = position % period;
  if (period <= short_period && period - 1 + count <= buffer_elements) {
    if (first_ > 0 || at + count > last_) lay_out(0, period - 1 + count);
    return laid_ + at * updates_.element_bytes;
  }
  if (run == 1 && at + count <= channels) return updates_.memory + at * updates_.element_bytes;
  // All reads within one run are alike.
  if (at % run + count <= run) at -= at % run;
  if (at < first_ || at + count > last_) lay_out(at, count);
  return laid_ + (at - first_) * updates_.element_bytes;
}

void ScatterWorkspace::lay_out(std::int64_t first, std::int64_t count) {
  updates_.expander.copy(first, count, laid_);
  first_ = first;
  last_ = first + count;
}

}  // namespace upsweep::cpu
