// The plugin's entry points, and the factory that offers its provider for the CPU.

#include <algorithm>
#include <charconv>
#include <memory>
#include <string>

#include "graph.hpp"
#include "plugin.hpp"
#include "provider.hpp"
#include "upsweep/export.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::ort {
namespace {

/// The name under which upsweep.ort.enable registers the library.
constexpr std::string_view python_registration = "upsweep.ort";

struct Factory : OrtEpFactory {
  /// A library is registered for the whole process, and every selection policy then picks its
  /// device. `enable` speaks for one session, so its provider idles in all the others.
  bool for_python = false;
};

OrtStatus* offer_devices(OrtEpFactory* factory, const OrtHardwareDevice* const* hardware,
                         std::size_t count, OrtEpDevice** offered, std::size_t room,
                         std::size_t* offered_count) noexcept {
  *offered_count = 0;
  return guarded([&] {
    const std::span devices(hardware, count);
    const auto cpu = std::ranges::find_if(devices, [](const OrtHardwareDevice* device) {
      return Ort::GetApi().HardwareDevice_Type(device) == OrtHardwareDeviceType_CPU;
    });
    const auto offer = [&](const OrtKeyValuePairs* defaults) {
      if (cpu == devices.end() || *offered_count == room) return;
      Ort::ThrowOnError(Ort::GetEpApi().CreateEpDevice(factory, *cpu, nullptr, defaults,
                                                       &offered[*offered_count]));
      ++*offered_count;
    };
    offer(nullptr);
    if (!static_cast<Factory*>(factory)->for_python) return;
    // Only Python can see whether a session will save its model. It learns that when the session is
    // made, too late to set an option, so it picks the device that has the option as a default.
    Ort::KeyValuePairs fusing;
    fusing.Add("fuse", "1");
    offer(fusing);
  });
}

OrtStatus* create_provider(OrtEpFactory* factory, const OrtHardwareDevice* const*,
                           const OrtKeyValuePairs* const*, std::size_t,
                           const OrtSessionOptions* options, const OrtLogger* logger,
                           OrtEp** provider) noexcept {
  return guarded([&] {
    const Ort::ConstSessionOptions session(options);
    const bool idle = static_cast<Factory*>(factory)->for_python && !is_enabled(session);
    *provider =
        std::make_unique<Provider>(idle ? Options{} : read_options(session), logger).release();
  });
}

OrtEpFactory* new_factory(std::string_view registration) {
  auto* factory = new Factory{{}, registration == python_registration};
  factory->ort_version_supported = api_version;
  factory->GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
  factory->GetVendor = [](const OrtEpFactory*) noexcept { return "Upsweep"; };
  factory->GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
  factory->GetVersion = [](const OrtEpFactory*) noexcept {
    static const std::string text(version());
    return text.c_str();
  };
  factory->GetSupportedDevices = offer_devices;
  factory->CreateEp = create_provider;
  factory->ReleaseEp = [](OrtEpFactory*, OrtEp* ep) noexcept { delete static_cast<Provider*>(ep); };

  // Host memory needs none of these, but the runtime calls them without looking.
  factory->CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                                OrtAllocator** allocator) noexcept {
    *allocator = nullptr;
    return OrtStatusPtr{};
  };
  factory->ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory->CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
    *transfer = nullptr;
    return OrtStatusPtr{};
  };
  factory->IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace upsweep::ort

extern "C" UPSWEEP_API OrtStatus* CreateEpFactories(const char* registration,
                                                    const OrtApiBase* base, const OrtLogger*,
                                                    OrtEpFactory** factories, std::size_t room,
                                                    std::size_t* count) {
  const std::string_view version = base->GetVersionString();
  std::from_chars(version.data() + version.find('.') + 1, version.data() + version.size(),
                  upsweep::ort::runtime_minor_version);
  // 1.23 has plugins, but no kernel registries for them.
  if (upsweep::ort::runtime_minor_version < 24) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "Upsweep needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(base->GetApi(upsweep::ort::api_version));
  *count = 0;
  return upsweep::ort::guarded([&] {
    if (room > 0) factories[(*count)++] = upsweep::ort::new_factory(registration);
  });
}

extern "C" UPSWEEP_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<upsweep::ort::Factory*>(factory);
  return nullptr;
}
