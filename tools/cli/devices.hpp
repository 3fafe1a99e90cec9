#pragma once

// From the device flags to a device.

#include <optional>
#include <string_view>

#include "cli/commands.hpp"
#include "upsweep/device.hpp"

namespace upsweep::cli {

std::string_view backend_name(Backend backend);

/// The back end that --backend names, or WebGPU if only its flags are given.
std::optional<Backend> chosen_backend(const DeviceArguments& where);

/// Says so on standard error if WebGPU has only a software adapter. Applies no tuning.
Device open_untuned(Backend backend, const DeviceArguments& where);
Device open_device(Backend backend, const DeviceArguments& where);

void apply_tuning(const Device& device, std::string_view tuning);

/// WebGPU on an adapter that runs on the CPU.
bool is_software(const Device& device);

}  // namespace upsweep::cli
