#pragma once

// These suites run on a real GPU, or with emulator/ on LD_LIBRARY_PATH, on the host.

#include <initializer_list>
#include <string_view>
#include <utility>

#include "api/inspect.hpp"
#include "support/trial.hpp"
#include "upsweep/cuda.hpp"

namespace upsweep::testing {

using CudaTuning = std::vector<std::pair<std::string_view, std::string_view>>;

/// With guard regions, and no other tuning than that given.
inline Device tuned_cuda(const CudaTuning& tuning = {}) {
  Device device = Device::cuda();
  api::tune(device, "reset", "");
  api::guard_buffers(device);
  for (const auto& [key, value] : tuning) api::tune(device, key, value);
  return device;
}

inline bool is_emulated() { return Device::cuda().name().starts_with("Emulated"); }

}  // namespace upsweep::testing
