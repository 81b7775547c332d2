#pragma once

#include <array>
#include <map>
#include <optional>

#include "base/id_map.h"
#include "base/tensor_type.h"
#include "profile/details.h"

// What a row's kernels add up to.
namespace opline {

struct LaunchTotals {
  void Add(const DeviceKernel& kernel);

  std::map<std::pair<WorkSize, NameId>, std::uint64_t> calls;  // By size and queue.
  // Until they began. Unknown unless it is known for all.
  std::optional<Nanos> since_queued;
  std::optional<Nanos> since_submitted;
  std::uint64_t bytes = 0;
};

// Sharing out less than this among threads would not pay.
inline constexpr double kWorthSharingNs = 50'000;

class JobTotals {
 public:
  // Returns its workers' busy time.
  Nanos Add(const Job& job);

  // Both are unknown without jobs, or if any job's workers are.
  std::optional<Nanos> busy() const;
  std::map<std::uint32_t, Nanos> BusyByThread() const;
  // The jobs' busiest threads over their average ones: 1 if even, N if one of N does everything.
  std::optional<double> imbalance() const;

  // How much sooner they would have ended if they were even.
  double lost_ns() const { return longest_ns_ - mean_ns_; }

  std::uint64_t count = 0;

 private:
  struct Thread {
    Nanos busy{};
    std::uint64_t last_job = 0;
    Nanos in_last_job{};
  };

  IdMap<std::uint32_t, Thread> threads_;
  Nanos busy_{};
  double longest_ns_ = 0;
  double mean_ns_ = 0;
  bool known_ = true;
  bool shared_ = false;  // Some job had more than one thread.
};

// Without those that are absent.
Shape Extents(const std::array<std::uint64_t, 3>& size);

}  // namespace opline
