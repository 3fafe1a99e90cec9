#pragma once

// What this machine can take.

#include <cstdint>
#include <string_view>

#include "core/platform/platform.hpp"

namespace upsweep::formats {

/// Refuses work at once that could only end with the process being killed. Sizes are doubles, since
/// a file may ask for more than 64 bits can count.
void check_memory(double bytes, std::string_view what);

}  // namespace upsweep::formats
