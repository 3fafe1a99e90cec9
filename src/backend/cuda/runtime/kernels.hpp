#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "backend/cuda/runtime/disk_cache.hpp"
#include "backend/cuda/runtime/gpu.hpp"

namespace upsweep::cuda {

/// The kernels that are loaded on one GPU. None is ever unloaded, since a graph may hold it.
class Kernels {
 public:
  explicit Kernels(const Gpu& gpu)
      : compiler_(gpu.cuda_version, gpu.architecture), disk_(DiskCache::folder_for(compiler_)) {}

  /// The function of each launch. Those that must be compiled are compiled side by side.
  std::vector<FunctionHandle> functions_of(const std::vector<Launch>& launches);

  /// Makes each kernel's next use its first in this process.
  void forget();

 private:
  Cubin cubin_of(const Kernel& kernel) const;

  const Compiler compiler_;
  const DiskCache disk_;
  std::mutex mutex_;
  std::map<Kernel, FunctionHandle> loaded_;
};

}  // namespace upsweep::cuda
