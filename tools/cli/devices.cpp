#include "cli/devices.hpp"

#include <fmt/ranges.h>

#include "api/inspect.hpp"
#include "cli/console.hpp"
#include "core/fail.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

constexpr std::string_view backend_names[] = {"cpu", "webgpu", "reference"};

/// Whether `value` is the second of a flag's two choices.
bool is_second(std::string_view flag, std::string_view value, std::string_view first,
               std::string_view second) {
  return !value.empty() && formats::choose(flag, value, std::array{first, second}) == 1;
}

WebGpuOptions webgpu_options(const DeviceArguments& where) {
  return {.adapter = where.adapter,
          .optional_features = !is_second("--features value", where.features, "all", "none"),
          .default_limits = is_second("--limits value", where.limits, "adapter", "default")};
}

}  // namespace

std::string_view backend_name(Backend backend) { return backend_names[static_cast<int>(backend)]; }

std::optional<Backend> chosen_backend(const DeviceArguments& where) {
  webgpu_options(where);  // A bad value is an error whichever back end runs.
  if (!where.backend.empty()) {
    return static_cast<Backend>(formats::choose("back end", where.backend, backend_names));
  }
  if (where.adapter.empty() && where.features.empty() && where.limits.empty()) return std::nullopt;
  return Backend::webgpu;
}

Device open_untuned(Backend backend, const DeviceArguments& where) {
  if (backend == Backend::reference) return Device::reference();
  if (backend == Backend::cpu) return Device::cpu({.threads = where.threads});
  Device device = Device::webgpu(webgpu_options(where));
  if (is_software(device)) {
    note("WebGPU is running on a software adapter, not a GPU: " + device.name());
  }
  return device;
}

Device open_device(Backend backend, const DeviceArguments& where) {
  Device device = open_untuned(backend, where);
  for (const std::string& tuning : where.tunings) apply_tuning(device, tuning);
  return device;
}

void apply_tuning(const Device& device, std::string_view tuning) {
  for (const std::string_view pair : formats::split(tuning, ",")) {
    if (formats::trimmed(pair).empty()) continue;
    const std::size_t equals = pair.find('=');
    api::tune(device, formats::trimmed(pair.substr(0, equals)),
              equals == pair.npos ? "" : formats::trimmed(pair.substr(equals + 1)));
  }
}

bool is_software(const Device& device) { return api::is_software(device); }

Status devices() {
  say("cpu       " + Device::cpu().name());
  const std::vector<AdapterInfo> adapters = Device::adapters();
  if (adapters.empty()) say("webgpu    no adapter");
  for (std::size_t i = 0; i < adapters.size(); ++i) {
    const AdapterInfo& adapter = adapters[i];
    say(fmt::format("webgpu {}  {}{}", i, adapter.name,
                    adapter.software ? " (software: runs on the CPU)" : ""));
    say(fmt::format(
        "          {}, {}; optional features: {}", adapter.api, adapter.driver,
        adapter.features.empty() ? "none" : fmt::to_string(fmt::join(adapter.features, ", "))));
  }
  return Status::success;
}

}  // namespace upsweep::cli
