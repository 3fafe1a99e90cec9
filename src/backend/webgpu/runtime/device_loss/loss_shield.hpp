#pragma once

// wgpu-native aborts the process if the driver fails a submission or a wait, and no callback runs
// first. So instances from `create_instance` reach those few Vulkan functions through wrappers.
//
// This folder can go once wgpu-native reports such a failure as a lost device:
// https://github.com/gfx-rs/wgpu-native/issues/588

#include <cstdint>

namespace upsweep::webgpu {

/// While it lives, the wrappers note a failure on this thread and tell wgpu that all went well, as
/// Vulkan allows a lost device to do. At other times, as in an application's calls, they hide none.
class LossShield {
 public:
  enum class Hidden : std::uint8_t { nothing, submission, wait };

  LossShield();
  ~LossShield();
  LossShield(const LossShield&) = delete;
  LossShield& operator=(const LossShield&) = delete;

  bool hid_failure() const { return hidden_ != Hidden::nothing; }

 private:
  Hidden hidden_ = Hidden::nothing;
  Hidden* outer_;
};

}  // namespace upsweep::webgpu
