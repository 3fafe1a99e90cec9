#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace upsweep::platform {

/// The limits that Linux's control groups, of either version, put on this process. A container's
/// are set that way. On other systems there are no such files, and so no limits.
class Cgroups {
 public:
  /// `root` stands for / in the paths that it reads.
  explicit Cgroups(std::filesystem::path root = "/") : root_(std::move(root)) {}

  /// The quota of CPU time, in cores, rounded up.
  std::optional<int> core_quota() const;
  std::optional<double> memory_limit() const;

 private:
  /// Of this process's group and all above it, whose limits hold too.
  std::vector<std::filesystem::path> folders(std::string_view controller) const;

  std::filesystem::path root_;
};

}  // namespace upsweep::platform
