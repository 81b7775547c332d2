#include "analysis/threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/run_totals.h"

namespace opline {
namespace {

struct GrowingThread {
  void AddBusy(std::uint32_t run, Nanos time) {
    row.host += time;
    per_run.Add(run, time);
  }

  Row row;
  RunTotals per_run;
  std::vector<std::pair<Nanos, Nanos>> outermost_steps;  // Begins and ends, in order.
};

class ThreadRowBuilder {
 public:
  ThreadRowBuilder(const Profile& profile, const Selection& selection)
      : profile_(profile), selection_(selection) {}

  std::vector<Row> Build() && {
    AddSteps();
    for (const Job& job : profile_.held.jobs) {
      const std::uint32_t run = selection_.Position(profile_, job.place);
      if (run != Selection::kNotCounted) AddJob(job, run);
    }
    AddQueues();
    std::vector<Row> rows;
    for (auto& [thread, growing] : threads_) {
      growing.row.id = fmt::format("thread:{}", thread);
      growing.row.name = fmt::format("thread {}", thread);
      growing.row.thread = thread;
      rows.push_back(Finish(growing));
    }
    for (auto& [name, growing] : queues_) rows.push_back(Finish(growing));
    return rows;
  }

 private:
  Row Finish(GrowingThread& growing) const {
    growing.row.inclusive = growing.row.host + growing.row.wait;
    growing.row.per_run = growing.per_run.Summarize(selection_.runs.size());
    return std::move(growing.row);
  }

  void AddSteps() {
    const ExecutionColumns& spans = profile_.held.executions;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const std::uint32_t run = selection_.Position(profile_, i);
      if (run == Selection::kNotCounted) continue;
      const Step& step = profile_.steps[spans.step[i]];
      GrowingThread& thread = threads_[spans.thread[i]];
      if (!step.stand_in) ++thread.row.calls;
      if (step.waits) {
        thread.row.wait += spans.self[i];
      } else {
        thread.AddBusy(run, spans.self[i]);
      }
      // A span comes after those nested in it.
      auto& outermost = thread.outermost_steps;
      while (!outermost.empty() && outermost.back().first >= spans.begin[i]) outermost.pop_back();
      outermost.emplace_back(spans.begin[i], spans.begin[i] + spans.duration[i]);
    }
  }

  // How much of a stretch of time the thread spent in steps, which is counted already.
  static Nanos InSteps(const GrowingThread& thread, Nanos begin, Nanos end) {
    const auto& steps = thread.outermost_steps;
    Nanos time{};
    auto step = std::partition_point(steps.begin(), steps.end(),
                                     [&](const auto& one) { return one.second <= begin; });
    for (; step != steps.end() && step->first < end; ++step)
      time += std::min(step->second, end) - std::max(step->first, begin);
    return time;
  }

  void AddJob(const Job& job, std::uint32_t run) {
    if (job.workers.empty()) return;
    Nanos caller_idle = job.duration;
    for (const Worker& worker : job.workers) {
      GrowingThread& thread = threads_[worker.thread];
      ++thread.row.jobs.count;
      const Nanos counted = InSteps(thread, worker.begin, worker.begin + worker.duration);
      thread.AddBusy(run, std::max(worker.busy - counted, Nanos(0)));
      if (worker.thread == job.caller) {
        caller_idle -= worker.busy;
      } else {
        thread.row.wait += worker.duration - worker.busy;
      }
    }
    // The caller's step lasts as long as the job, but the caller works for only its own part.
    if (!job.caller) return;
    GrowingThread& caller = threads_[*job.caller];
    if (!job.place.step)
      caller_idle -= job.duration - InSteps(caller, job.begin, job.begin + job.duration);
    caller_idle = std::clamp(caller_idle, Nanos(0), caller.row.host);
    caller.AddBusy(run, -caller_idle);
    caller.row.wait += caller_idle;
  }

  // An out-of-order queue may run several kernels at once, and is then busy only once.
  void AddQueues() {
    std::vector<const DeviceKernel*> kernels;
    for (const DeviceKernel& kernel : profile_.held.kernels) {
      if (selection_.Position(profile_, kernel.place) != Selection::kNotCounted)
        kernels.push_back(&kernel);
    }
    std::stable_sort(kernels.begin(), kernels.end(),
                     [](auto* a, auto* b) { return a->begin < b->begin; });
    std::map<std::pair<NameId, NameId>, Nanos> busy_until;
    for (const DeviceKernel* kernel : kernels) {
      const std::string& device = profile_.names[kernel->device];
      const std::string& name = profile_.names[kernel->queue];
      GrowingThread& queue = queues_[{device, name}];
      if (queue.row.calls++ == 0) {
        queue.row.id = fmt::format("queue:{}:{}", device, name);
        queue.row.name = name.empty() ? device : fmt::format("{}, {}", device, name);
        queue.row.backend = device;
      }
      Nanos time = kernel->duration;
      if (kernel->begin) {
        Nanos& until =
            busy_until.try_emplace({kernel->device, kernel->queue}, *kernel->begin).first->second;
        const Nanos end = std::max(until, *kernel->begin + kernel->duration);
        time = end - std::max(std::exchange(until, end), *kernel->begin);
      }
      queue.row.device = queue.row.device.value_or(Nanos(0)) + time;
      queue.per_run.Add(selection_.Position(profile_, kernel->place), time);
    }
  }

  const Profile& profile_;
  const Selection& selection_;
  std::map<std::uint32_t, GrowingThread> threads_;
  std::map<std::pair<std::string, std::string>, GrowingThread> queues_;
};

}  // namespace

std::vector<Row> ThreadRows(const Profile& profile, const Selection& selection) {
  return ThreadRowBuilder(profile, selection).Build();
}

std::optional<double> Utilisation(const Row& row, const Accounting& account) {
  if (account.wall <= Nanos(0)) return std::nullopt;
  return static_cast<double>(row.total().count()) / static_cast<double>(account.wall.count());
}

}  // namespace opline
