#pragma once

#include <optional>

#include "analysis/selection.h"

namespace opline {

// How the counted runs fared with the kernel's scheduler, and what can be done about that.
struct Contention {
  // Of the time in which they were ready to run, how much its threads waited for a processor.
  double waiting_share() const { return std::max(own_share, workers_share.value_or(0)); }
  bool is_busy() const { return waiting_share() > kBusyShare; }

  static constexpr double kBusyShare = 0.05;

  // These three are of the threads that recorded the steps. They are known if every run's is.
  std::optional<Nanos> preempted;
  std::optional<Nanos> asleep;
  double own_share = 0;
  Nanos placed{};  // The part of the preemption whose step is known.
  std::optional<double> workers_share;
  double workers_running = 0;       // In processors, on average.
  std::optional<double> cpu_limit;  // In processors.
  std::optional<Nanos> throttled;   // By that limit.

  // Steps share their work among threads, so one thread's absence does not say what was lost.
  bool has_team = false;
  // It has more threads than processors, so they wait for each other: that is its own cost.
  bool is_oversubscribed = false;
  // While the host is held up a device goes on, so that may not have delayed the run.
  bool waits_for_devices = false;
};

Contention MeasureContention(const Profile& profile, const Selections& all,
                             const Selection& selection);

}  // namespace opline
