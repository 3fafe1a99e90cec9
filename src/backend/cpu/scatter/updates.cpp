#include "backend/cpu/scatter/updates.hpp"

#include <algorithm>
#include <cstring>

namespace upsweep::cpu {
namespace {

/// Updates that repeat within so many are laid out whole, which then serves every position.
constexpr std::int64_t short_period = 2048;

template <class Bits>
void expand(std::byte* to, const std::byte* from, const ops::Broadcast& broadcast,
            std::int64_t first, std::int64_t count) {
  const auto [channels, run] = broadcast;
  auto* y = reinterpret_cast<Bits*>(to);
  const auto* x = reinterpret_cast<const Bits*>(from);
  std::int64_t channel = broadcast.position(first);
  for (std::int64_t n = 0, skipped = first % run; count > 0; count -= n, y += n, skipped = 0) {
    if (run == 1) {
      n = std::min(count, channels - channel);
      std::copy_n(x + channel, n, y);
      channel = 0;
    } else {
      n = std::min(count, run - skipped);
      const Bits value = x[channel];
#pragma omp simd
      for (std::int64_t i = 0; i < n; ++i) y[i] = value;
      channel = channel + 1 < channels ? channel + 1 : 0;
    }
  }
}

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
  const auto& [memory, size, broadcast] = updates_;
  const std::int64_t once = std::min(count, broadcast.run * broadcast.channels);
  const auto expand_bits = size == 1   ? expand<std::uint8_t>
                           : size == 2 ? expand<std::uint16_t>
                           : size == 4 ? expand<std::uint32_t>
                                       : expand<std::uint64_t>;
  expand_bits(laid_, memory, broadcast, first, once);
  for (std::int64_t done = once; done < count; done *= 2) {
    std::memcpy(laid_ + done * size, laid_, std::min(done, count - done) * size);
  }
  first_ = first;
  last_ = first + count;
}

}  // namespace upsweep::cpu
