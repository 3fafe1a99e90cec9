#pragma once

#include <atomic>
#include <cstdint>

namespace upsweep::testing {

/// The switches and gauges of a stand-in for the Vulkan loader, which otherwise passes calls on.
struct FaultyVulkan {
  std::atomic<bool> hides_adapters = false;
  /// Allocations that would take `bytes` past this fail.
  std::atomic<std::int64_t> most_bytes = INT64_MAX;
  /// Making a buffer, submitting and waiting all answer that the device is lost.
  std::atomic<bool> lost = false;
  /// Submissions, waits and queries of progress that succeed before one sets `lost`.
  std::atomic<std::int64_t> queue_calls_left = INT64_MAX;

  std::atomic<std::int64_t> bytes = 0;
  std::atomic<std::int64_t> buffers = 0;
};

}  // namespace upsweep::testing
