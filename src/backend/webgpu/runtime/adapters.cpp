#include "backend/webgpu/runtime/adapters.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "backend/webgpu/backend.hpp"
#include "core/fail.hpp"

namespace upsweep::webgpu {
namespace {

std::string api_name(WGPUBackendType backend) {
  switch (backend) {
    case WGPUBackendType_Vulkan: return "Vulkan";
    case WGPUBackendType_Metal: return "Metal";
    case WGPUBackendType_D3D12: return "D3D12";
    default: return "OpenGL";
  }
}

Adapter describe(WGPUAdapter handle) {
  WGPUAdapterInfo raw{};
  wgpuAdapterGetInfo(handle, &raw);
  Adapter adapter{Handle<WGPUAdapter>(handle),
                  {.name = text_of(raw.device),
                   .driver = text_of(raw.description),
                   .api = api_name(raw.backendType),
                   .software = raw.adapterType == WGPUAdapterType_CPU},
                  raw.adapterType};
  wgpuAdapterInfoFreeMembers(raw);
  if (wgpuAdapterHasFeature(handle, WGPUFeatureName_TimestampQuery)) {
    adapter.info.features.emplace_back("timestamp-query");
  }
  return adapter;
}

std::vector<Adapter> enumerate() {
  WGPUInstanceExtras extras{};
  extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
  extras.backends = WGPUInstanceBackend_Primary;
  // Naming any flag drops the default ones, under which wgpu runs a shader of its own to check the
  // grid of every indirect dispatch. Ours come from the planner.
  extras.flags = WGPUInstanceFlag_DiscardHalLabels;
  WGPUInstanceDescriptor descriptor{};
  descriptor.nextInChain = &extras.chain;
  const Handle<WGPUInstance> instance(create_instance(&descriptor));
  if (!instance) return {};

  std::vector<WGPUAdapter> handles(wgpuInstanceEnumerateAdapters(instance.get(), nullptr, nullptr));
  if (!handles.empty()) wgpuInstanceEnumerateAdapters(instance.get(), nullptr, handles.data());
  std::vector<Adapter> found;
  std::ranges::transform(handles, std::back_inserter(found), describe);
  // Discrete before integrated, and software last.
  std::ranges::stable_sort(found, {},
                           [](const Adapter& a) { return std::pair(a.info.software, a.type); });
  return found;
}

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return !std::ranges::search(text, part, {}, lower, lower).empty();
}

}  // namespace

std::vector<AdapterInfo> adapters() {
  std::vector<AdapterInfo> infos;
  std::ranges::transform(enumerate(), std::back_inserter(infos), &Adapter::info);
  return infos;
}

Adapter find_adapter(const std::string& wanted) {
  std::vector<Adapter> found = enumerate();
  if (found.empty()) {
    fail(ErrorCode::unsupported,
         "WebGPU found no adapter: install a Vulkan, Metal or D3D12 driver (without a GPU, Mesa's "
         "lavapipe), or use the CPU");
  }
  const bool by_position =
      wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos;
  std::vector<std::string> names;
  for (Adapter& adapter : found) {
    const std::string position = std::to_string(names.size());
    if (by_position ? wanted.empty() || wanted == position
                    : contains_ignoring_case(adapter.info.name, wanted)) {
      return std::move(adapter);
    }
    names.push_back(position + ": " + adapter.info.name);
  }
  fail_argument("no adapter matches '{}'; this machine has {}", wanted, fmt::join(names, ", "));
}

}  // namespace upsweep::webgpu
