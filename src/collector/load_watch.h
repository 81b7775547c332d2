#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/thread_meter.h"
#include "format/events.h"
#include "recorder/cpu_limit.h"

namespace opline {

// Now and then reads how a process's threads that record nothing, such as a pool's workers, have
// fared with the scheduler, and how long its control group was held back.
class LoadWatch {
 public:
  explicit LoadWatch(pid_t process);

  bool is_due() const { return MonotonicNow() >= due_; }
  // A kLoad with its arguments, for the time since the last call. Empty if that is unknown.
  std::vector<format::Event> Read(const std::set<pid_t>& recording_threads);

 private:
  pid_t process_;
  std::optional<recorder::CpuLimit> limit_;
  std::map<pid_t, SchedulerTotals> threads_;
  Nanos throttled_{};
  Nanos read_at_{};
  Nanos period_ = std::chrono::milliseconds(10);
  Nanos due_{};
};

}  // namespace opline
