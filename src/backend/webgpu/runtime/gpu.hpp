#pragma once

// The WebGPU back end as the runtime sees it, free of webgpu.h so that a build can leave it out.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/problem.hpp"
#include "upsweep/webgpu.hpp"

namespace upsweep::webgpu {

/// A tensor's bytes on the device. It must not outlive its `Gpu`.
struct Storage;

using Operands = ops::ByRole<Storage*>;

/// Any thread may call it. Nothing waits for the device but reading, timing and `synchronize`.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual const AdapterInfo& adapter() const = 0;
  virtual std::shared_ptr<Storage> allocate(std::int64_t bytes) = 0;
  virtual void write(Storage& to, const void* from) = 0;
  virtual void read(void* to, Storage& from) = 0;
  virtual void copy(Storage& to, Storage& from) = 0;
  /// Returns the name of the variant that was planned.
  virtual std::string run(const ops::Problem& problem, const Operands& operands) = 0;
  virtual void synchronize() = 0;

  // See upsweep/webgpu.hpp. The others are for an adopted device alone.
  virtual bool is_adopted() const = 0;
  virtual std::shared_ptr<Storage> wrap(WGPUBuffer buffer, std::uint64_t offset,
                                        std::int64_t bytes) = 0;
  virtual std::shared_ptr<Recorded> new_recording() = 0;
  virtual void record(Recorded& recorded, WGPUCommandEncoder encoder,
                      const std::function<void()>& calls) = 0;
  virtual void check_indices(Recorded& recorded) = 0;

  /// Device seconds for `repeats` runs, back to back.
  virtual double time(const ops::Problem& problem, const Operands& operands, int repeats) = 0;
  virtual double time_copy(Storage& to, Storage& from, int repeats) = 0;
  virtual std::string explain(const ops::Problem& problem, bool with_wgsl) = 0;
  virtual std::int64_t scratch_bytes(const ops::Problem& problem) = 0;
  /// See `api::tune`.
  virtual void tune(std::string_view key, std::string_view value) = 0;
};

std::unique_ptr<Gpu> open(const WebGpuOptions& options);
std::unique_ptr<Gpu> adopt(WGPUDevice device);
/// One that a `LossShield` can guard, or a plain one where the system does not allow that.
WGPUInstance create_instance(const WGPUInstanceDescriptor* descriptor);
std::vector<AdapterInfo> adapters();

}  // namespace upsweep::webgpu
