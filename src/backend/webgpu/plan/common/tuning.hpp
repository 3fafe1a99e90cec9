#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The numbers that more than one family uses.
struct CommonTuning {
  /// Workgroups of the kernels that stride over their input: about one full device.
  std::int64_t resident_groups = 1056;
  /// Steps that one thread takes in order in one dispatch. A few milliseconds stay far below any
  /// watchdog, and below the 65,535 loop iterations that lavapipe allows.
  std::int64_t serial_steps = 1 << 16;
  /// Up to this size a thread takes few items, so that more of the device has work.
  std::int64_t small_elements = 1 << 19;
  /// With this many threads, one for each sequence fills the device, and no tiles are needed.
  std::int64_t walk_threads = 1 << 17;
  /// The most columns that count as narrow. With more, a row of float32 fills a cache line.
  std::int64_t narrow_columns = 31;

  // Short sequences are staged in workgroup memory. The stage is small, because drivers hold that
  // memory to about 48 KiB a core.
  std::int64_t short_threads = 256;
  std::int64_t short_stage_bytes = 12 * KiB;
  /// How often a workgroup fills its stage. It fetches one batch while it folds another.
  std::int64_t short_batches = 3;
};

inline constexpr backend::TuningKey<CommonTuning> common_keys[] = {
    {"resident_groups", &CommonTuning::resident_groups},
    {"serial_steps", &CommonTuning::serial_steps},
    {"small_elements", &CommonTuning::small_elements, 0},
    {"walk_threads", &CommonTuning::walk_threads},
    {"narrow_columns", &CommonTuning::narrow_columns},
    {"short_threads", &CommonTuning::short_threads},
    {"short_stage_bytes", &CommonTuning::short_stage_bytes},
    {"short_batches", &CommonTuning::short_batches},
};

}  // namespace upsweep::plan
