#include "core/platform/cgroups.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace upsweep::platform {

std::vector<std::filesystem::path> Cgroups::folders(std::string_view controller) const {
  std::vector<std::filesystem::path> found;
  std::ifstream groups(root_ / "proc/self/cgroup");
  // A line is number:controllers:path. Version 2 has one tree, and names no controller.
  for (std::string number, names, path; std::getline(groups, number, ':') &&
                                        std::getline(groups, names, ':') &&
                                        std::getline(groups, path);) {
    const std::string wanted = ',' + std::string(controller) + ',';
    if (!names.empty() && (',' + names + ',').find(wanted) == std::string::npos) continue;
    // A container sees its own group as the root, and the folders below that do not exist.
    std::filesystem::path folder = root_ / "sys/fs/cgroup" / (names.empty() ? "" : controller);
    found.push_back(folder);
    for (const auto& part : std::filesystem::path(path).relative_path())
      found.push_back(folder /= part);
  }
  return found;
}

std::optional<int> Cgroups::core_quota() const {
  std::optional<int> least;
  for (const std::filesystem::path& folder : folders("cpu")) {
    double quota = 0;  // With no limit, the files hold "max" or -1.
    double period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) continue;
    const auto cores = static_cast<int>(std::min(std::ceil(quota / period), 1e6));
    least = std::min(cores, least.value_or(cores));
  }
  return least;
}

std::optional<double> Cgroups::memory_limit() const {
  std::optional<double> least;
  for (const std::filesystem::path& folder : folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (double bytes = 0; std::ifstream(folder / name) >> bytes)
        least = std::min(bytes, least.value_or(bytes));
    }
  }
  return least;
}

}  // namespace upsweep::platform
