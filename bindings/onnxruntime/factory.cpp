// The plugin's entry points, and the factory that offers its provider for the CPU.

#include <charconv>
#include <memory>
#include <string>

#include "graph.hpp"
#include "provider.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::ort {
namespace {

OrtStatus* offer_devices(OrtEpFactory* factory, const OrtHardwareDevice* const* hardware,
                         std::size_t count, OrtEpDevice** offered, std::size_t room,
                         std::size_t* offered_count) noexcept {
  *offered_count = 0;
  return guarded([&] {
    for (std::size_t i = 0; i < count && room > 0; ++i) {
      if (Ort::GetApi().HardwareDevice_Type(hardware[i]) != OrtHardwareDeviceType_CPU) continue;
      Ort::ThrowOnError(
          Ort::GetEpApi().CreateEpDevice(factory, hardware[i], nullptr, nullptr, offered));
      *offered_count = 1;
      return;
    }
  });
}

Order order_of(const OrtSessionOptions* options) {
  // Where the runtime files a provider's options.
  const char* key = "ep.upsweepexecutionprovider.order";
  const Ort::ConstSessionOptions session(options);
  const std::string name = session.HasConfigEntry(key) ? session.GetConfigEntry(key) : "parallel";
  if (name == "parallel") return Order::parallel;
  if (name == "serial") return Order::serial;
  throw Error(ErrorCode::invalid_argument,
              "Upsweep's order is '" + name + "', but must be parallel or serial");
}

OrtStatus* create_provider(OrtEpFactory*, const OrtHardwareDevice* const*,
                           const OrtKeyValuePairs* const*, std::size_t,
                           const OrtSessionOptions* options, const OrtLogger*,
                           OrtEp** provider) noexcept {
  return guarded([&] { *provider = std::make_unique<Provider>(order_of(options)).release(); });
}

OrtEpFactory* new_factory() {
  auto* factory = new OrtEpFactory{};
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

extern "C" [[gnu::visibility("default")]] OrtStatus* CreateEpFactories(
    const char*, const OrtApiBase* base, const OrtLogger*, OrtEpFactory** factories,
    std::size_t room, std::size_t* count) {
  const std::string_view version = base->GetVersionString();
  std::from_chars(version.data() + version.find('.') + 1, version.data() + version.size(),
                  upsweep::ort::runtime_minor_version);
  // 1.23 has plugins, but fails on models with subgraphs, and does not tell which graphs those are.
  if (upsweep::ort::runtime_minor_version < 24) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "Upsweep needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(base->GetApi(upsweep::ort::api_version));
  *count = 0;
  return upsweep::ort::guarded([&] {
    if (room > 0) factories[(*count)++] = upsweep::ort::new_factory();
  });
}

extern "C" [[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}
