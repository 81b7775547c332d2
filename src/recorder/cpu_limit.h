#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/units.h"

namespace opline::recorder {

// The tightest quota of the control groups that a process is in, such as a container's --cpus.
struct CpuLimit {
  // `membership` is the process's "cgroup" file. Empty if there is no quota.
  static std::optional<CpuLimit> Find(const std::filesystem::path& membership,
                                      const std::filesystem::path& mounts = "/sys/fs/cgroup");

  // How long the group has been held back so far, summed over the processors.
  Nanos Throttled() const;

  double processors = 0;
  std::filesystem::path group;
};

}  // namespace opline::recorder
