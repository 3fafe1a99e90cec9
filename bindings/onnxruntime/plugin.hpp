#pragma once

// What every callback of the plugin shares.

#include <onnxruntime_cxx_api.h>

#include "upsweep/error.hpp"

namespace upsweep::ort {

/// The first with kernel registries. The plugin calls nothing newer, whatever its headers offer.
inline constexpr std::uint32_t api_version = 24;
inline constexpr const char* provider_name = "UpsweepExecutionProvider";

/// The newest opset whose versions of the operators the plugin is known to follow. A later version
/// may mean something else. An operator that a later opset leaves unchanged keeps its version.
inline constexpr int newest_opset = 28;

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
