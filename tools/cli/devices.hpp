#pragma once

// From the device flags to a device.

#include <optional>
#include <string_view>

#include "api/backends.hpp"
#include "cli/commands.hpp"
#include "upsweep/device.hpp"

namespace upsweep::cli {

/// The back end that --backend names, or WebGPU if only its flags are given.
std::optional<Backend> chosen_backend(const DeviceArguments& where);

/// The first back end that has a real GPU, or else the CPU.
Backend fastest_backend();

/// Says so on standard error if the device is a software adapter. Applies no tuning.
Device open_untuned(Backend backend, const DeviceArguments& where);
Device open_device(Backend backend, const DeviceArguments& where);

void apply_tuning(const Device& device, std::string_view tuning);

}  // namespace upsweep::cli
