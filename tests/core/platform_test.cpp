#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "core/platform/cgroups.hpp"

namespace upsweep::testing {
namespace {

class ControlGroups : public ::testing::Test {
 protected:
  ~ControlGroups() override { std::filesystem::remove_all(root_); }

  void write(const std::filesystem::path& path, std::string_view text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text << '\n';
  }

  const std::filesystem::path root_ = std::filesystem::path(::testing::TempDir()) /
                                      ("upsweep-" + std::to_string(std::random_device{}()));
  const platform::Cgroups groups_{root_};
};

TEST_F(ControlGroups, TheLeastLimitAboveTheProcessHolds) {
  EXPECT_EQ(groups_.core_quota(), std::nullopt);
  write("proc/self/cgroup", "0::/pod/job");
  write("sys/fs/cgroup/pod/job/cpu.max", "max 100000");
  write("sys/fs/cgroup/pod/job/memory.max", "max");
  EXPECT_EQ(groups_.core_quota(), std::nullopt);
  EXPECT_EQ(groups_.memory_limit(), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000");
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000");
  write("sys/fs/cgroup/other/cpu.max", "1000 100000");
  write("sys/fs/cgroup/pod/memory.max", "4096");
  EXPECT_EQ(groups_.core_quota(), 3);
  EXPECT_EQ(groups_.memory_limit(), 4096);
}

TEST_F(ControlGroups, OfTheFirstVersionHaveATreeForEachController) {
  write("proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/docker/b\n3:memory:/docker/b");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(groups_.core_quota(), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "8192");
  EXPECT_EQ(groups_.core_quota(), 1);
  EXPECT_EQ(groups_.memory_limit(), 8192);
}

}  // namespace
}  // namespace upsweep::testing
