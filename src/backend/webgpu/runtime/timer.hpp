#pragma once

#include "backend/webgpu/runtime/program.hpp"
#include "backend/webgpu/runtime/transfers.hpp"

namespace upsweep::webgpu {

/// Seconds for `repeats` runs back to back: by the device's clock, or the host's if it has none.
double time_runs(Context& context, BufferPool& pool, Transfers& transfers, Program& program,
                 const Operands& operands, int repeats);

}  // namespace upsweep::webgpu
