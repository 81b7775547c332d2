#include "profile/total_time.h"

#include <algorithm>

namespace opline {

bool CanSumItsTimes(const Profile& profile) {
  constexpr Nanos kMost(kMaxTimeNs - 1);
  Nanos total{};
  const auto add = [&](Nanos duration) {
    total = std::min(total + std::min(std::chrono::abs(duration), kMost), kMost);
  };
  for (const Run& run : profile.runs) add(run.duration);
  for (const Nanos duration : profile.held.executions.duration) add(duration);
  for (const DeviceKernel& kernel : profile.held.kernels) add(kernel.duration);
  for (const ScopeSpan& scope : profile.held.scope_spans) add(scope.duration);
  for (const Job& job : profile.held.jobs) {
    add(job.duration);
    for (const Worker& worker : job.workers) add(worker.duration);
  }
  return total < kMost;
}

}  // namespace opline
