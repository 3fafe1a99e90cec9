#include "upsweep/device.hpp"

#include "api/state.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep {

using detail::Access;
using detail::DeviceState;

std::string_view version() noexcept { return UPSWEEP_VERSION; }

Device Device::cpu(const CpuOptions& options) {
  constexpr int most_threads = 1024;
  if (options.threads < 0 || options.threads > most_threads) {
    fail_argument("threads is {}, but must be from 1 to {}, or 0 for one a core", options.threads,
                  most_threads);
  }
  const auto make = [](int threads) {
    return Device(std::make_shared<DeviceState>(
        DeviceState{.backend = Backend::cpu, .cpu = std::make_unique<cpu::Engine>(threads)}));
  };
  if (options.threads != 0) return make(options.threads);
  static const Device shared = make(0);
  return shared;
}

Device Device::webgpu(const WebGpuOptions& options) {
  return Device(std::make_shared<DeviceState>(
      DeviceState{.backend = Backend::webgpu, .gpu = webgpu::open(options)}));
}

Device Device::reference() {
  static const Device shared(std::make_shared<DeviceState>(DeviceState{Backend::reference}));
  return shared;
}

std::vector<AdapterInfo> Device::adapters() { return webgpu::adapters(); }

Backend Device::backend() const noexcept { return state_->backend; }

std::string Device::name() const {
  if (state_->cpu) return state_->cpu->name();
  if (!state_->gpu) return "reference";
  const AdapterInfo& adapter = state_->gpu->adapter();
  return adapter.software ? adapter.name + " (software)" : adapter.name;
}

Tensor Device::empty(DType dtype, const Shape& shape) const {
  if (dtype > DType::boolean) fail_argument("{} is not a DType", static_cast<int>(dtype));
  auto tensor = std::make_shared<detail::TensorState>(detail::TensorState{*this, dtype, shape});
  const std::int64_t bytes = shape.element_count() * bytes_of(dtype);
  if (state_->gpu) {
    tensor->resident = state_->gpu->allocate(bytes);
  } else {
    tensor->host = allocate_host(bytes);
  }
  return Access::tensor(std::move(tensor));
}

Tensor Device::upload(const TensorView& values) const {
  Tensor tensor = empty(values.dtype(), values.shape());
  tensor.write(values);
  return tensor;
}

void Device::synchronize() const {
  if (state_->gpu) state_->gpu->synchronize();
}

}  // namespace upsweep
