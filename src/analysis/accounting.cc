#include "analysis/accounting.h"

#include <algorithm>
#include <tuple>

namespace opline {
namespace {

struct Busy {
  std::uint32_t run;
  Nanos begin;
  Nanos end;
};

// The time during which at least one step of a run was going on, summed over the runs.
Nanos Covered(std::vector<Busy>& intervals) {
  std::sort(intervals.begin(), intervals.end(), [](const Busy& a, const Busy& b) {
    return std::tie(a.run, a.begin) < std::tie(b.run, b.begin);
  });
  Nanos covered{};
  Busy reached{Selection::kNotCounted, {}, {}};
  for (const Busy& busy : intervals) {
    if (busy.run != reached.run) reached = {busy.run, {}, busy.begin};
    covered += std::max(busy.end - std::max(busy.begin, reached.end), Nanos(0));
    reached.end = std::max(reached.end, busy.end);
  }
  return covered;
}

}  // namespace

Accounting Account(const Profile& profile, const Selection& selection) {
  Accounting account;
  const ExecutionColumns& spans = profile.held.executions;
  Nanos sequential{};
  Nanos parallel{};
  std::vector<Busy> intervals;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const std::uint32_t position = selection.Position(profile, i);
    if (position == Selection::kNotCounted) continue;
    const Step& step = profile.steps[spans.step[i]];
    const StepKind kind = KindIn(selection, step);
    Nanos* part = kind == StepKind::kLayer ? &account.layers : &account.unmapped;
    if (kind == StepKind::kInserted) part = &account.inserted;
    if (step.waits) part = &account.wait;
    *part += spans.self[i];
    if (selection.has_runs && !profile.runs[spans.run[i]].parallel) {
      sequential += spans.self[i];
    } else {
      parallel += spans.self[i];
      intervals.push_back({position, spans.begin[i], spans.begin[i] + spans.duration[i]});
    }
  }
  // Steps that did not pair up can leave a parent covering more than what is counted inside it.
  const Nanos covered = std::min(Covered(intervals), parallel);
  for (const RunId run : selection.runs) account.wall += profile.runs[run].duration;
  Nanos first = Nanos::max();
  Nanos last = Nanos::min();
  const auto include = [&](Nanos begin, Nanos end) {
    first = std::min(first, begin);
    last = std::max(last, end);
  };
  for (const DeviceKernel& kernel : profile.held.kernels) {
    if (selection.Position(profile, kernel.place) == Selection::kNotCounted) continue;
    account.device = account.device.value_or(Nanos(0)) + kernel.duration;
    if (kernel.begin) include(*kernel.begin, *kernel.begin + kernel.duration);
  }
  if (!selection.has_runs) {
    for (const Busy& busy : intervals) include(busy.begin, busy.end);
    for (const Job& job : profile.held.jobs) {
      if (selection.Position(profile, job.place) == Selection::kNotCounted) continue;
      for (const Worker& worker : job.workers)
        include(worker.begin, worker.begin + worker.duration);
    }
    if (first < last) account.wall = last - first;
  }
  account.overlap = parallel - covered;
  account.outside_steps = account.wall - sequential - covered;
  return account;
}

}  // namespace opline
