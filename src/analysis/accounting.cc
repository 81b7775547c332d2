#include "analysis/accounting.h"

#include <algorithm>
#include <cmath>

namespace opline {

void Accountant::Include(Nanos begin, Nanos end) {
  first_ = std::min(first_, begin);
  last_ = std::max(last_, end);
}

void Accountant::AddExecutions(std::span<const Execution> executions, std::uint32_t run) {
  for (const Execution& execution : executions) self_[execution.step] += execution.self;
  if (selection_.has_runs && !profile_.runs[executions.front().run].parallel) return;
  Coverage& busy = busy_[run];
  for (const Execution& execution : executions) {
    parallel_ += execution.self;
    busy.Add(execution.begin, execution.end());
    Include(execution.begin, execution.end());
  }
}

void Accountant::AddKernel(const DeviceKernel& kernel, std::uint32_t /*run*/) {
  account_.device = account_.device.value_or(Nanos(0)) + kernel.duration;
  if (kernel.begin) Include(*kernel.begin, *kernel.begin + kernel.duration);
}

void Accountant::AddJob(const Job& job, std::uint32_t /*run*/) {
  for (const Worker& worker : job.workers) {
    if (worker.thread != job.caller) account_.workers_busy += worker.busy;
  }
  account_.job_threads = std::max(account_.job_threads, job.threads);
  if (job.caller && !job.place.step) account_.has_steps_in_jobs = true;
  if (selection_.has_runs) return;
  for (const Worker& worker : job.workers) Include(worker.begin, worker.end());
}

void Accountant::AddCovered(std::uint32_t run, Coverage& busy) {
  const Nanos wall =
      selection_.has_runs ? profile_.runs[selection_.runs[run]].duration : Nanos::max();
  covered_ += std::min(busy.Total(), wall);
}

void Accountant::FinishRun(RunId /*id*/, std::uint32_t run) {
  busy_.Finish(run, [&](std::uint32_t finished, Coverage& busy) { AddCovered(finished, busy); });
}

void Accountant::EndWindow(const Window& window) {
  if (!window.reached) return;
  for (auto& [run, busy] : busy_) busy.Condense(*window.reached, window.open_since);
}

Accounting Accountant::Finish() {
  busy_.FinishAll([&](std::uint32_t run, Coverage& busy) { AddCovered(run, busy); });
  Nanos in_steps{};
  for (const auto& [id, self] : self_) {
    const Step& step = profile_.steps[id];
    const StepKind kind = KindIn(selection_, step);
    Nanos* part = kind == StepKind::kLayer ? &account_.layers : &account_.unmapped;
    if (kind == StepKind::kInserted) part = &account_.inserted;
    if (step.waits) part = &account_.wait;
    *part += self;
    in_steps += self;
  }
  for (const RunId id : selection_.runs) {
    const Run& run = profile_.runs[id];
    account_.wall += run.latency();
    account_.last_kernels += run.latency() - run.duration;
  }
  if (!selection_.has_runs && first_ < last_) account_.wall = last_ - first_;
  if (const auto& averages = selection_.averages; averages && averages->has_latency) {
    const double total =
        static_cast<double>(averages->mean.value_or(Nanos(0)).count()) * selection_.divisor();
    account_.wall =
        std::max(account_.wall, Nanos(std::llround(std::min<double>(total, kMaxTimeNs))));
  }
  // Steps that did not pair up can leave a parent covering more than what is counted inside it.
  account_.overlap = parallel_ - std::min(covered_, parallel_);
  account_.outside_steps = account_.wall - in_steps + account_.overlap;
  return account_;
}

}  // namespace opline
