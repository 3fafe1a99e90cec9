#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "api/inspect.hpp"
#include "support/trial.hpp"

namespace upsweep::testing {

/// One device for all tests, so that they share its pipelines; with guards, and no other tuning
/// than that given.
inline const Device& tuned_gpu(
    std::initializer_list<std::pair<std::string_view, std::string_view>> tuning = {}) {
  static const Device& device = *new Device(Device::webgpu());  // Drivers unload before statics.
  api::tune(device, "reset", "");
  api::guard_buffers(device);
  for (const auto& [key, value] : tuning) api::tune(device, key, value);
  return device;
}

/// What `upsweep explain` would print for the trial.
inline std::string plan_of(const Device& gpu, const Trial& trial) {
  return api::explain(gpu, trial.lower(), false);
}

/// The error that `work` throws. It is a failure if there is none, or if it has another code.
template <class Work>
std::string message_of(ErrorCode code, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace upsweep::testing
