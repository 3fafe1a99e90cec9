// How each back end is opened. Nothing else in the API names one, but for their own extensions.

#include "api/backends.hpp"

#include <map>
#include <mutex>

#include "api/state.hpp"
#include "backend/common/variants.hpp"
#include "backend/cpu/backend.hpp"
#include "backend/cuda/backend.hpp"
#include "backend/reference/backend.hpp"
#include "backend/webgpu/backend.hpp"

namespace upsweep {

using detail::Access;

Device Device::cpu(const CpuOptions& options) {
  if (options.threads != 0) return Access::device(Backend::cpu, cpu::open(options));
  static const Device shared = Access::device(Backend::cpu, cpu::open({}));
  return shared;
}

Device Device::webgpu(const WebGpuOptions& options) {
  return Access::device(Backend::webgpu, webgpu::open(options));
}

std::vector<AdapterInfo> Device::adapters() { return webgpu::adapters(); }

Device Device::cuda(const CudaOptions& options) {
  // One for each GPU, so that a stream scope holds for all of a GPU's tensors.
  static std::mutex mutex;
  static auto& opened = *new std::map<int, Device>;
  const std::scoped_lock lock(mutex);
  if (!opened.contains(options.index)) {
    opened.emplace(options.index, Access::device(Backend::cuda, cuda::open(options.index)));
  }
  return opened.at(options.index);
}

Device Device::reference() {
  static const Device shared = Access::device(Backend::reference, reference::open());
  return shared;
}

namespace api {

std::span<const BackendEntry> backends() {
  static constexpr BackendEntry table[] = {
      {Backend::cpu, "cpu", [] { return Device::cpu(); }},
      {Backend::webgpu, "webgpu", [] { return Device::webgpu(); }},
      {Backend::reference, "reference", Device::reference},
      {Backend::cuda, "cuda", [] { return Device::cuda(); }},
  };
  return table;
}

std::vector<std::string_view> backend_names() { return backend::names_in(backends()); }

std::string_view name_of(Backend kind) { return backends()[static_cast<std::size_t>(kind)].name; }

}  // namespace api
}  // namespace upsweep
