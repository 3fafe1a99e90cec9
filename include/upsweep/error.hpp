#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "upsweep/export.hpp"

namespace upsweep {

enum class ErrorCode : std::uint8_t {
  invalid_argument,
  index_out_of_range,
  unsupported,
  out_of_memory,
  device_lost,
  internal,
};

/// Every failure of the library. The message names the bad value and what is allowed.
class UPSWEEP_TYPE Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace upsweep
