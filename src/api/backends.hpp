#pragma once

// The one table of back ends. The command and the bindings take their names from here.

#include <span>
#include <string_view>
#include <vector>

#include "upsweep/device.hpp"

namespace upsweep::api {

struct BackendEntry {
  Backend kind;
  std::string_view name;
  /// Opens a device with the default options.
  Device (*open)();
};

/// In the order of `Backend`.
std::span<const BackendEntry> backends();
std::vector<std::string_view> backend_names();
std::string_view name_of(Backend kind);

}  // namespace upsweep::api
