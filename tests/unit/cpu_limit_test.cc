#include "recorder/cpu_limit.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace opline {
namespace {

using namespace std::chrono_literals;

class ControlGroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text;
  }
  std::optional<recorder::CpuLimit> Find(const std::string& membership) const {
    Write("cgroup", membership);
    return recorder::CpuLimit::Find(root_ / "cgroup", root_);
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "groups" + std::to_string(getpid());
};

TEST_F(ControlGroups, TheTightestQuotaAboveAProcessHolds) {
  Write("pods/cpu.max", "50000 100000\n");
  Write("pods/cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 1500\n");
  Write("pods/one/cpu.max", "200000 100000\n");
  Write("free/cpu.max", "max 100000\n");
  EXPECT_EQ(Find("0::/pods/one\n")->processors, 0.5);
  EXPECT_EQ(Find("0::/pods/one\n")->Throttled(), 1500us);
  EXPECT_FALSE(Find("0::/free\n"));
}

TEST_F(ControlGroups, AContainerOfVersionOneSeesItsGroupAsTheRoot) {
  Write("cpu/cpu.cfs_quota_us", "150000\n");
  Write("cpu/cpu.cfs_period_us", "100000\n");
  Write("cpu/cpu.stat", "nr_periods 5\nthrottled_time 700\n");
  const std::string membership = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f3a\n";
  EXPECT_EQ(Find(membership)->processors, 1.5);
  EXPECT_EQ(Find(membership)->Throttled(), 700ns);
  Write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_FALSE(Find(membership));
}

}  // namespace
}  // namespace opline
