#pragma once

// The one table of back ends. The command and the bindings take their names from here.

#include <span>
#include <string_view>
#include <vector>

#include "upsweep/device.hpp"
#include "upsweep/export.hpp"

namespace upsweep::api {

struct BackendEntry {
  Backend kind;
  std::string_view name;
  /// Opens a device with the default options.
  Device (*open)();
};

/// In the order of `Backend`.
UPSWEEP_API std::span<const BackendEntry> backends();
UPSWEEP_API std::vector<std::string_view> backend_names();
UPSWEEP_API std::string_view name_of(Backend kind);

}  // namespace upsweep::api
