#include "profile/window.h"

#include <algorithm>
#include <map>

#include "profile/coverage.h"
#include "profile/profile.h"

namespace opline {
namespace {

class HeldReplay {
 public:
  HeldReplay(const Profile& profile, const OnWindow& on_window)
      : held_(profile.held), window_size_(profile.window_size), on_window_(on_window) {}

  Status Replay() {
    const bool has_workers = std::any_of(held_.jobs.begin(), held_.jobs.end(),
                                         [](const Job& job) { return !job.workers.empty(); });
    for (std::size_t i = 0; i < held_.executions.size(); ++i) {
      const Execution execution = held_.executions[i];
      if (has_workers) in_steps_[execution.thread].Add(execution.begin, execution.end());
      OPLINE_TRY(Add(window_.executions, execution));
    }
    for (const DeviceKernel* kernel : KernelsByBegin()) OPLINE_TRY(Add(window_.kernels, *kernel));
    for (const Job& job : held_.jobs) OPLINE_TRY(Add(window_.jobs, WithTimeInSteps(job)));
    for (const ScopeSpan& span : held_.scope_spans) OPLINE_TRY(Add(window_.scope_spans, span));
    for (const CounterValue& value : held_.counter_values)
      OPLINE_TRY(Add(window_.counter_values, value));
    for (const MemoryEvent& event : held_.memory) OPLINE_TRY(Add(window_.memory, event));
    return window_.size() > 0 ? on_window_(window_) : Status();
  }

 private:
  template <typename T>
  Status Add(std::vector<T>& list, T item) {
    list.push_back(std::move(item));
    if (list.size() < window_size_) return {};
    Status status = on_window_(window_);
    window_.Clear();
    return status;
  }

  std::vector<const DeviceKernel*> KernelsByBegin() const {
    std::vector<const DeviceKernel*> kernels;
    kernels.reserve(held_.kernels.size());
    for (const DeviceKernel& kernel : held_.kernels) kernels.push_back(&kernel);
    std::stable_sort(kernels.begin(), kernels.end(),
                     [](auto* a, auto* b) { return a->begin < b->begin; });
    return kernels;
  }

  Job WithTimeInSteps(Job job) {
    for (Worker& worker : job.workers)
      worker.in_steps = in_steps_[worker.thread].Within(worker.begin, worker.end());
    if (job.caller)
      job.caller_in_steps = in_steps_[*job.caller].Within(job.begin, job.begin + job.duration);
    return job;
  }

  const HeldEvents& held_;
  std::size_t window_size_;
  const OnWindow& on_window_;
  Window window_;
  std::map<std::uint32_t, Coverage> in_steps_;  // By thread.
};

}  // namespace

void Window::Clear() {
  executions.clear();
  kernels.clear();
  jobs.clear();
  scope_spans.clear();
  counter_values.clear();
  memory.clear();
  samples.clear();
  finished_runs.clear();
  reached.reset();
  open_since.clear();
}

Status ForEachWindow(const Profile& profile, const OnWindow& on_window) {
  if (profile.source) OPLINE_TRY(profile.source->Replay(profile, on_window));
  return HeldReplay(profile, on_window).Replay();
}

}  // namespace opline
