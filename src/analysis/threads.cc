#include "analysis/threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace opline {
namespace {

struct GrowingThread {
  RunTotalsTable::Column column = 0;
  std::uint64_t calls = 0;
  std::uint64_t jobs = 0;
  Nanos busy{};
  Nanos wait{};
};

struct GrowingQueue {
  RunTotalsTable::Column column = 0;
  std::uint64_t calls = 0;
  Nanos busy{};
};

class ThreadRowBuilder final : public RowBuilder {
 public:
  ThreadRowBuilder(const Profile& profile, const RunPlan& plan)
      : profile_(profile), runs_(plan.runs), per_run_(plan) {}

  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override {
    for (const Execution& execution : executions) {
      const Step& step = profile_.steps[execution.step];
      GrowingThread& thread = ThreadOf(execution.thread);
      if (!step.stand_in) ++thread.calls;
      if (step.waits) {
        thread.wait += execution.self;
      } else {
        AddBusy(thread, run, execution.self);
      }
    }
  }

  void AddJob(const Job& job, std::uint32_t run) override {
    if (job.workers.empty()) return;
    Nanos caller_idle = job.duration;
    for (const Worker& worker : job.workers) {
      GrowingThread& thread = ThreadOf(worker.thread);
      ++thread.jobs;
      // Its time in steps is counted already.
      AddBusy(thread, run, std::max(worker.busy - worker.in_steps, Nanos(0)));
      if (worker.thread == job.caller) {
        caller_idle -= worker.busy;
      } else {
        thread.wait += worker.duration - worker.busy;
      }
    }
    // The caller's step lasts as long as the job, but the caller works for only its own part.
    if (!job.caller) return;
    GrowingThread& caller = ThreadOf(*job.caller);
    if (!job.place.step) caller_idle -= job.duration - job.caller_in_steps;
    caller_idle = std::clamp(caller_idle, Nanos(0), std::max(job.caller_in_steps, Nanos(0)));
    AddBusy(caller, run, -caller_idle);
    caller.wait += caller_idle;
  }

  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override {
    const std::uint64_t key =
        static_cast<std::uint64_t>(kernel.device) << 32 | static_cast<std::uint32_t>(kernel.queue);
    QueueOfProcess& queue = queues_of_processes_.Get(key, [&] {
      const auto [entry, is_new] =
          queues_.try_emplace({profile_.names[kernel.device], profile_.names[kernel.queue]});
      if (is_new) entry->second.column = per_run_.AddColumn();
      return QueueOfProcess{&entry->second};
    });
    Nanos time = kernel.duration;
    // An out-of-order queue may run several kernels at once, and is then busy only once.
    if (kernel.begin) {
      time -= queue.busy.Within(*kernel.begin, *kernel.begin + kernel.duration);
      queue.busy.Add(*kernel.begin, *kernel.begin + kernel.duration);
      queue.busy.CondenseOldest();
    }
    ++queue.row->calls;
    queue.row->busy += time;
    per_run_.Add(queue.row->column, run, time);
  }

  void FinishRun(RunId /*id*/, std::uint32_t run) override { per_run_.FinishRun(run); }

  std::vector<Row> Finish() override {
    std::vector<Row> rows;
    for (const auto& [id, thread] : std::map(threads_.begin(), threads_.end())) {
      // A job may lie in a step that waits, or in one that is not counted.
      const Nanos too_idle = std::max(-thread.busy, Nanos(0));
      Row& row = rows.emplace_back(Row{.id = fmt::format("thread:{}", id),
                                       .name = fmt::format("thread {}", id),
                                       .calls = thread.calls,
                                       .host = thread.busy + too_idle,
                                       .wait = thread.wait - too_idle,
                                       .inclusive = thread.busy + thread.wait,
                                       .thread = id,
                                       .per_run = per_run_.Take(thread.column).Summarize(runs_)});
      row.jobs.count = thread.jobs;
    }
    for (const auto& [names, queue] : queues_) {
      const auto& [device, name] = names;
      rows.push_back({.id = fmt::format("queue:{}:{}", device, name),
                      .name = name.empty() ? device : fmt::format("{}, {}", device, name),
                      .backend = device,
                      .calls = queue.calls,
                      .device = queue.busy,
                      .per_run = per_run_.Take(queue.column).Summarize(runs_)});
    }
    return rows;
  }

 private:
  struct QueueOfProcess {
    GrowingQueue* row;
    Coverage busy{};
  };

  GrowingThread& ThreadOf(std::uint32_t id) {
    return threads_.Get(id, [&] { return GrowingThread{per_run_.AddColumn()}; });
  }

  void AddBusy(GrowingThread& thread, std::uint32_t run, Nanos time) {
    thread.busy += time;
    per_run_.Add(thread.column, run, time);
  }

  const Profile& profile_;
  std::size_t runs_;
  RunTotalsTable per_run_;
  IdMap<std::uint32_t, GrowingThread> threads_;
  std::map<std::pair<std::string, std::string>, GrowingQueue> queues_;
  IdMap<std::uint64_t, QueueOfProcess> queues_of_processes_;
};

}  // namespace

std::unique_ptr<RowBuilder> MakeThreadRowBuilder(const Profile& profile, const RunPlan& plan) {
  return std::make_unique<ThreadRowBuilder>(profile, plan);
}

std::optional<double> Utilisation(const Row& row, const Accounting& account) {
  if (account.wall <= Nanos(0)) return std::nullopt;
  return static_cast<double>(row.total().count()) / static_cast<double>(account.wall.count());
}

}  // namespace opline
