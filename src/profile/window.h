#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/result.h"
#include "profile/details.h"

// What happened is read in windows, so that a recording of any length takes the same memory.
namespace opline {

// One execution of a step.
struct Execution {
  Nanos begin{};
  Nanos duration{};
  Nanos self{};  // Without the steps nested in it.
  StepId step{};
  RunId run = kNoRun;
  std::uint32_t thread = 0;
  std::uint32_t preempted_ns = 0;  // Of `self`, as far as context switches were recorded.

  Nanos end() const { return begin + duration; }
  Place place() const { return {step, run}; }
};

// The next thousand or so events. An execution comes after those nested in it, and memory events
// come in order of time. No result may depend on where one window ends and the next begins.
struct Window {
  static constexpr std::size_t kUsualSize = 1024;  // It stays in the processor's cache.

  std::size_t size() const {
    return executions.size() + kernels.size() + jobs.size() + scope_spans.size() +
           counter_values.size() + memory.size() + samples.size();
  }
  void Clear();

  std::vector<Execution> executions;
  std::vector<DeviceKernel> kernels;
  std::vector<Job> jobs;
  std::vector<ScopeSpan> scope_spans;
  std::vector<CounterValue> counter_values;
  std::vector<MemoryEvent> memory;
  std::vector<CodeSample> samples;

  bool follows_time = false;  // Only then is the rest known.
  // No later window has anything of these runs.
  std::vector<RunId> finished_runs;
  // An execution in a later window begins from `reached` on, or at one of the times in
  // `open_since`.
  std::optional<Nanos> reached;
  std::vector<Nanos> open_since;  // Sorted.
};

struct Profile;
using OnWindow = std::function<Status(const Window&)>;

// Events that stay in their file, and are read again for each analysis.
class EventSource {
 public:
  virtual ~EventSource() = default;
  // Any thread may call it. It stops at the first error.
  virtual Status Replay(const Profile& profile, const OnWindow& on_window) const = 0;
};

// All of a profile's events: those of its source, then those that it holds.
Status ForEachWindow(const Profile& profile, const OnWindow& on_window);

}  // namespace opline
