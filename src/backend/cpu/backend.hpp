#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "upsweep/device.hpp"

namespace upsweep::cpu {

/// The CPU back end: Highway kernels on a thread pool.
std::unique_ptr<backend::Backend> open(const CpuOptions& options);

}  // namespace upsweep::cpu
