#include "cli/devices.hpp"

#include <fmt/ranges.h>

#include "api/inspect.hpp"
#include "cli/console.hpp"
#include "core/fail.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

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

/// Only a back end that has flags of its own needs a line here.
Device open_with_flags(Backend backend, const DeviceArguments& where) {
  if (backend == Backend::cpu) return Device::cpu({.threads = where.threads});
  if (backend == Backend::webgpu) return Device::webgpu(webgpu_options(where));
  return api::backends()[static_cast<std::size_t>(backend)].open();
}

/// Empty if this machine or this build lacks the back end.
std::optional<Device> try_to_open(const api::BackendEntry& backend,
                                  std::string* why_not = nullptr) {
  try {
    return backend.open();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    if (why_not != nullptr) *why_not = error.what();
    return std::nullopt;
  }
}

void list_adapters() {
  const std::string_view name = api::name_of(Backend::webgpu);
  const std::vector<AdapterInfo> adapters = Device::adapters();
  if (adapters.empty()) say(fmt::format("{:<10}no adapter", name));
  for (std::size_t i = 0; i < adapters.size(); ++i) {
    const AdapterInfo& adapter = adapters[i];
    say(fmt::format("{} {}  {}{}", name, i, adapter.name,
                    adapter.software ? " (software: runs on the CPU)" : ""));
    say(fmt::format(
        "          {}, {}; optional features: {}", adapter.api, adapter.driver,
        adapter.features.empty() ? "none" : fmt::to_string(fmt::join(adapter.features, ", "))));
  }
}

}  // namespace

std::optional<Backend> chosen_backend(const DeviceArguments& where) {
  webgpu_options(where);  // A bad value is an error whichever back end runs.
  if (!where.backend.empty()) {
    return api::backends()[formats::choose("back end", where.backend, api::backend_names())].kind;
  }
  if (where.adapter.empty() && where.features.empty() && where.limits.empty()) return std::nullopt;
  return Backend::webgpu;
}

Backend fastest_backend() {
  for (const api::BackendEntry& backend : api::backends()) {
    const std::optional<Device> device = try_to_open(backend);
    if (device && !api::uses_host_memory(*device) && !api::is_software(*device))
      return backend.kind;
  }
  return Backend::cpu;
}

Device open_untuned(Backend backend, const DeviceArguments& where) {
  Device device = open_with_flags(backend, where);
  if (api::is_software(device)) {
    note(fmt::format("{} is running on a software adapter, not a GPU: {}", api::name_of(backend),
                     device.name()));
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

Status devices() {
  for (const api::BackendEntry& backend : api::backends()) {
    if (backend.kind == Backend::webgpu) {
      list_adapters();
    } else {
      std::string why_not;
      const std::optional<Device> device = try_to_open(backend, &why_not);
      say(fmt::format("{:<10}{}", backend.name, device ? device->name() : "no device: " + why_not));
    }
  }
  return Status::success;
}

}  // namespace upsweep::cli
