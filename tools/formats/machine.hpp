#pragma once

// What this machine can take.

#include <cstdint>
#include <string_view>

#include "core/host_memory.hpp"

namespace upsweep::formats {

/// The cores that this process may run on.
int core_count();

using upsweep::memory_limit;

/// Refuses work at once that could only end with the process being killed. Sizes are doubles, since
/// a file may ask for more than 64 bits can count.
void check_memory(double bytes, std::string_view what);

}  // namespace upsweep::formats
