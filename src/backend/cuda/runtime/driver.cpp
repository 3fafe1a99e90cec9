#include "backend/cuda/runtime/driver.hpp"

#include <algorithm>
#include <atomic>

namespace upsweep::cuda {
namespace {

Library driver_library() {
  Library library(platform::cuda_driver_name());
  if (!library) {
    fail(ErrorCode::unsupported,
         "CUDA needs an NVIDIA GPU and its driver, but the driver's {} was not found",
         platform::cuda_driver_name());
  }
  return library;
}

ErrorCode code_of(Result outcome) {
  if (outcome == result::out_of_memory) return ErrorCode::out_of_memory;
  if (outcome == result::invalid_handle || outcome == result::invalid_context ||
      (outcome >= result::first_of_capture && outcome <= result::last_of_capture)) {
    return ErrorCode::invalid_argument;
  }
  return std::ranges::count(result::sticky, outcome) > 0 ? ErrorCode::device_lost
                                                         : ErrorCode::internal;
}

std::atomic<const Driver*> loaded_driver = nullptr;

}  // namespace

const Driver& load_driver() {
  // Never destroyed, since tensors may be freed while the process exits.
  static const Driver* const loaded = loaded_driver = new Driver{driver_library()};
  return *loaded;
}

const Driver& driver() noexcept { return *loaded_driver; }

void fail_driver(Result outcome, const char* function) {
  const char* text = nullptr;
  driver().error_string.unchecked(outcome, &text);
  fail(code_of(outcome), "CUDA error {} in {}: {}", outcome, function,
       text != nullptr ? text : "unknown");
}

}  // namespace upsweep::cuda
