#pragma once

#include <onnxruntime_cxx_api.h>

#include "upsweep/error.hpp"
#include "upsweep/order.hpp"

namespace upsweep::ort {

/// The first with plugins. The plugin calls nothing newer, whatever its headers offer.
inline constexpr std::uint32_t api_version = 23;
inline constexpr const char* provider_name = "UpsweepExecutionProvider";

/// One session's execution provider: it claims nodes, one at a time, and makes their kernels.
struct Provider : OrtEp {
  explicit Provider(Order chosen);

  Order order;
};

/// Runs `body` for the runtime, which takes a failure as a status and never as an exception.
template <class Body>
OrtStatus* guarded(Body&& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    const bool callers = error.code() == ErrorCode::invalid_argument ||
                         error.code() == ErrorCode::index_out_of_range;
    return Ort::GetApi().CreateStatus(callers ? ORT_INVALID_ARGUMENT : ORT_FAIL, error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

}  // namespace upsweep::ort
