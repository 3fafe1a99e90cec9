#pragma once

#include <hwy/cache_control.h>

#include <cstddef>
#include <cstdint>

namespace upsweep::cpu {

/// Takes an integer, because the address may lie outside every operand, where a pointer may not.
[[gnu::always_inline]] inline void prefetch_address(std::uintptr_t address) {
  hwy::Prefetch(reinterpret_cast<const char*>(address));  // NOLINT(performance-no-int-to-ptr)
}

[[gnu::always_inline]] inline void prefetch(const void* start, std::int64_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::uintptr_t at = first / 64 * 64; at < first + bytes; at += 64) prefetch_address(at);
}

}  // namespace upsweep::cpu
