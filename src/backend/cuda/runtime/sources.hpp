#pragma once

// The kernels' source, as cmake/EmbedKernels.cmake puts it in the library.

#include <span>

namespace upsweep::cuda {

struct KernelSource {
  const char* name;  ///< Its path under src/backend/cuda.
  const char* text;
};

std::span<const KernelSource> kernel_sources();

/// A hash of them all.
const char* kernel_sources_hash();

}  // namespace upsweep::cuda
