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
  for (const Nanos duration : profile.spans.duration) add(duration);
  for (const DeviceKernel& kernel : profile.kernels) add(kernel.duration);
  for (const ScopeSpan& scope : profile.scope_spans) add(scope.duration);
  for (const Job& job : profile.jobs) {
    add(job.duration);
    for (const Worker& worker : job.workers) add(worker.duration);
  }
  return total < kMost;
}

}  // namespace opline
