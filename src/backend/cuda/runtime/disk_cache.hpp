#pragma once

// Compiled kernels, kept between processes. A file appears whole, by a rename, and carries a hash
// of its contents. One that is missing or damaged is compiled again, and a cache that cannot be
// written only costs time.

#include <filesystem>
#include <optional>

#include "backend/cuda/runtime/compiler.hpp"

namespace upsweep::cuda {

class DiskCache {
 public:
  /// With an empty `folder`, nothing is kept.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The user's cache folder for that compiler, if the environment names one.
  static std::filesystem::path folder_for(const Compiler& compiler);

  std::optional<Cubin> find(const std::string& kernel) const;
  void keep(const std::string& kernel, const Cubin& cubin) const;

 private:
  std::filesystem::path file_of(const std::string& kernel) const;

  std::filesystem::path folder_;
};

}  // namespace upsweep::cuda
