#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "upsweep/export.hpp"
#include "upsweep/view.hpp"

namespace upsweep {

class Tensor;

namespace detail {
struct DeviceState;
struct Access;
}  // namespace detail

enum class Backend : std::uint8_t { cpu, webgpu, reference, cuda };

struct CpuOptions {
  /// 0 takes one thread for each core that the process may run on. Results do not depend on it.
  int threads = 0;
};

struct WebGpuOptions {
  /// A position in `Device::adapters()` ("1") or part of a name ("nvidia"). Empty takes the first.
  std::string adapter{};
  /// False keeps to core WebGPU. The one feature in use is timestamp queries, for benchmarks.
  bool optional_features = true;
  /// True keeps to the limits that every WebGPU device has, whatever this one offers.
  bool default_limits = false;
};

struct CudaOptions {
  /// The GPU's position among those that the process sees, as cudaSetDevice takes it.
  int index = 0;
};

struct AdapterInfo {
  std::string name{};
  std::string driver{};
  /// The graphics API underneath: "Vulkan", "Metal", "D3D12" or "OpenGL".
  std::string api{};
  /// A driver that runs on the CPU: its results hold, but its times say nothing about a GPU.
  bool software = false;
  /// Those of its optional features that Upsweep uses.
  std::vector<std::string> features{};
};

/// Where tensors live and operators run. Copies share one device, which any thread may use.
class Device {
 public:
  UPSWEEP_API static Device cpu(const CpuOptions& options = {});
  /// Opens an adapter. Throws `unsupported` where there is none.
  UPSWEEP_API static Device webgpu(const WebGpuOptions& options = {});
  /// An NVIDIA GPU. Throws `unsupported`, and says what is missing, where it cannot be used.
  UPSWEEP_API static Device cuda(const CudaOptions& options = {});
  /// Slow, plain code that defines each operator, in both orders.
  UPSWEEP_API static Device reference();
  /// The WebGPU adapters of this machine, the preferred one first.
  UPSWEEP_API static std::vector<AdapterInfo> adapters();

  UPSWEEP_API Backend backend() const noexcept;
  UPSWEEP_API std::string name() const;

  /// A tensor on this device with a copy of `values`.
  UPSWEEP_API Tensor upload(const TensorView& values) const;
  /// A tensor on this device with unspecified contents.
  UPSWEEP_API Tensor empty(DType dtype, const Shape& shape) const;
  /// Waits for all work given so far, and throws the first bad index that nothing has reported.
  /// Reading a tensor waits as needed.
  UPSWEEP_API void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace upsweep
