#pragma once

// All that the planner knows of a device.

#include <cstdint>
#include <string>
#include <string_view>

#include "backend/webgpu/plan/common/tuning.hpp"
#include "backend/webgpu/plan/reduce/tuning.hpp"
#include "backend/webgpu/plan/scan/tuning.hpp"
#include "backend/webgpu/plan/scatter/tuning.hpp"
#include "backend/webgpu/plan/segment/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The defaults are WebGPU's.
struct Limits {
  std::int64_t binding_bytes = 128 * MiB;
  std::int64_t workgroup_bytes = 16 * KiB;
  std::int64_t workgroup_threads = 256;
  std::int64_t grid_width = 65535;
};

/// What a probe of the device has shown. Where it has not, shaders use integers instead.
struct Arithmetic {
  bool rounds_to_even = false;
  bool fuses = false;
  bool converts_halves = false;
  /// Infinities and NaNs arise and propagate as in IEEE 754.
  bool keeps_specials = false;
};

/// The numbers that route problems and shape kernels, chosen by measurement on an H100.
struct Tuning {
  /// Forces a variant by name.
  std::string variant{};
  CommonTuning common{};
  ScanTuning scan{};
  ReduceTuning reduce{};
  SegmentTuning segment{};
  ScatterTuning scatter{};
};

struct Target {
  Limits limits{};
  Arithmetic arithmetic{};
  /// The GPU's last-level cache holds at least this much. It is 0 where nothing is known.
  std::int64_t cache_bytes = 0;
  Tuning tuning{};

  /// The size of the buffers that a tensor is split into. Every position in one fits 30 bits.
  std::int64_t chunk_bytes() const;
  /// Sets a tuning number by its name, or lowers a limit, or withdraws trust in some arithmetic.
  void set(std::string_view key, std::string_view value);
};

/// WebGPU does not report a cache's size, so this looks it up by a GPU's PCI numbers.
std::int64_t known_cache_bytes(std::uint32_t vendor, std::uint32_t device);

}  // namespace upsweep::plan
