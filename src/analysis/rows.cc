#include "analysis/rows.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "analysis/accounting.h"
#include "analysis/row_keys.h"
#include "analysis/run_totals.h"
#include "analysis/threads.h"
#include "base/strings.h"

namespace opline {
namespace {

struct Growing {
  RunTotals own;
  std::map<std::uint32_t, Nanos> outermost_begin;  // By thread.
  RunTotals below;
  Row row;
};

// The sums of one step's spans. Rows and steps are too large to be visited for each of millions.
struct StepTotals {
  std::size_t row = 0;
  std::uint64_t spans = 0;
  Nanos self{};
  Nanos inclusive{};
  bool waits = false;
  bool ranks_row = false;
};

// Positions of rows, from the root of the tree down to the row itself.
using Path = std::vector<std::size_t>;

class RowBuilder {
 public:
  RowBuilder(const Profile& profile, const Selection& selection, const CounterTable& counters,
             Grouping grouping, int depth)
      : profile_(profile),
        selection_(selection),
        counters_(counters),
        grouping_(grouping),
        depth_(depth),
        paths_(profile.steps.size()),
        totals_(profile.steps.size()) {}

  std::vector<Row> Build(bool keeps_runs) && {
    if (grouping_ != Grouping::kKernel) PlaceSteps();
    // Kernels first: they decide which rows go by device time.
    for (const DeviceKernel& kernel : profile_.held.kernels) {
      const std::uint32_t run = selection_.Position(profile_, kernel.place);
      if (run != Selection::kNotCounted) AddKernel(kernel, run);
    }
    for (const Job& job : profile_.held.jobs) {
      const std::uint32_t run = selection_.Position(profile_, job.place);
      if (run != Selection::kNotCounted) AddJob(job, run);
    }
    if (grouping_ != Grouping::kKernel) AddSteps();

    std::vector<Row> rows;
    rows.reserve(rows_.size());
    for (Growing& growing : rows_) {
      Row& row = rows.emplace_back(std::move(growing.row));
      row.by_run = std::move(growing.own);
      row.per_run = row.by_run.Summarize(selection_.runs.size());
      if (!keeps_runs) row.by_run = {};
      if (row.subtree) row.subtree->per_run = growing.below.Summarize(selection_.runs.size());
      if (selection_.averages) DescribeAverages(row);
      DescribeSteps(row);
    }
    return rows;
  }

 private:
  bool IsPartOfParent(StepId id) const {
    return profile_.steps[id].stand_in && profile_.steps[id].parent;
  }

  void PlaceSteps() {
    for (std::size_t i = 0; i < profile_.held.executions.size(); ++i) {
      if (selection_.Position(profile_, i) == Selection::kNotCounted) continue;
      ++totals_[profile_.held.executions.step[i]].spans;
    }
    rows_.reserve(std::count_if(totals_.begin(), totals_.end(),
                                [](const StepTotals& step) { return step.spans > 0; }));
    for (const StepId id : profile_.steps.ids()) {
      StepTotals& step = totals_[id];
      if (step.spans == 0) continue;
      step.row = PathOf(id).back();
      step.waits = profile_.steps[id].waits;
      rows_[step.row].own.Reserve(std::min<std::size_t>(step.spans, selection_.runs.size()));
    }
  }

  Path Insert(std::vector<Row> rows, std::optional<StepId> step) {
    Path path;
    for (Row& row : rows) {
      const auto [entry, is_new] = by_id_.try_emplace(row.id, rows_.size());
      if (is_new) {
        row.counters.resize(counters_.summaries.size());
        if (!profile_.held.memory.empty() && grouping_ != Grouping::kKernel)
          row.allocated_bytes = 0;
        rows_.push_back({.row = std::move(row)});
      }
      path.push_back(entry->second);
    }
    if (step) rows_[path.back()].row.steps.push_back(*step);
    return path;
  }

  const Path& PathOf(StepId id) {
    if (IsPartOfParent(id)) return PathOf(*profile_.steps[id].parent);
    if (paths_[id].empty())
      paths_[id] = Insert(RowsOfStep(profile_, selection_, id, grouping_, depth_), id);
    return paths_[id];
  }

  const Path& PathOf(const KernelKey& kernel) {
    if (kernel.step && grouping_ != Grouping::kKernel) return PathOf(*kernel.step);
    Path& path = kernel_paths_[kernel];
    if (path.empty())
      path = Insert({RowOfKernel(profile_, selection_, kernel, grouping_)}, kernel.step);
    return path;
  }

  // Adds time of the kind that ranks the row.
  void Rank(const Path& path, std::uint32_t run, Nanos time) {
    rows_[path.back()].own.Add(run, time);
    for (const std::size_t module : path) {
      Growing& growing = rows_[module];
      if (!growing.row.subtree) return;
      growing.row.subtree->total += time;
      growing.below.Add(run, time);
    }
  }

  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) {
    const Path& path = PathOf({kernel.place.step, kernel.name, kernel.device});
    Row& row = rows_[path.back()].row;
    row.device = row.device.value_or(Nanos(0)) + kernel.duration;
    row.launches.Add(kernel);
    if (grouping_ == Grouping::kKernel || !kernel.place.step) ++row.calls;
    Rank(path, run, kernel.duration);
  }

  void AddJob(const Job& job, std::uint32_t run) {
    // It has steps inside it, and they have the rows.
    if (!job.place.step && job.place.run != kNoRun && job.caller && grouping_ != Grouping::kKernel)
      return;
    const Path& path = PathOf({job.place.step, job.name, job.pool});
    Row& row = rows_[path.back()].row;
    const Nanos busy = row.jobs.Add(job);
    // Kernels that their threads marked are called one by one.
    if (grouping_ == Grouping::kKernel || !job.place.step)
      row.calls += job.caller ? 1 : job.workers.size();
    if (grouping_ != Grouping::kKernel) return;
    // Where the workers' times are unknown, the caller's is all there is.
    const Nanos time = job.workers.empty() ? job.duration : busy;
    row.inclusive = row.host += time;
    if (!row.device) Rank(path, run, time);
  }

  void AddSteps() {
    for (StepTotals& step : totals_) step.ranks_row = step.spans > 0 && !rows_[step.row].row.device;
    // Backwards, so that a span comes before those nested in it.
    for (std::size_t i = profile_.held.executions.size(); i-- > 0;) {
      const std::uint32_t run = selection_.Position(profile_, i);
      if (run != Selection::kNotCounted) AddSpan(i, run);
    }
    for (const StepId id : profile_.steps.ids()) {
      if (totals_[id].spans > 0) AddTotals(id);
    }
    const auto rows_at = [&](const Place& place) {
      const bool counted =
          place.step && selection_.Position(profile_, place) != Selection::kNotCounted;
      return counted ? PathOf(*place.step) : Path();
    };
    for (const CounterValue& sample : profile_.held.counter_values) {
      const std::optional<std::size_t> counter = counters_.positions[sample.counter];
      const Path path = rows_at(sample.place);
      if (counter && !path.empty()) rows_[path.back()].row.counters[*counter].Add(sample.value);
    }
    for (const MemoryEvent& event : profile_.held.memory) {
      const Path path = rows_at(event.place);
      if (path.empty()) continue;
      std::optional<std::uint64_t>& bytes = rows_[path.back()].row.allocated_bytes;
      bytes = bytes.value_or(0) + event.bytes;
    }
  }

  void AddSpan(std::size_t i, std::uint32_t run) {
    const ExecutionColumns& spans = profile_.held.executions;
    StepTotals& step = totals_[spans.step[i]];
    const Nanos self = spans.self[i], host = step.waits ? Nanos(0) : self;
    step.self += self;
    if (grouping_ == Grouping::kModule) {
      if (step.ranks_row) Rank(PathOf(spans.step[i]), run, host);
      return;
    }
    Growing& growing = rows_[step.row];
    if (step.ranks_row) growing.own.Add(run, host);
    // An If inside an If of the same row is already part of the outer one's time.
    if (!growing.outermost_begin.empty()) {
      const auto outer = growing.outermost_begin.find(spans.thread[i]);
      if (outer != growing.outermost_begin.end() && spans.begin[i] >= outer->second) return;
    }
    const Nanos duration = spans.duration[i];
    step.inclusive += duration;
    if (duration > self && !IsPartOfParent(spans.step[i]))
      growing.outermost_begin[spans.thread[i]] = spans.begin[i];
  }

  void AddTotals(StepId id) {
    const StepTotals& step = totals_[id];
    Row& row = rows_[step.row].row;
    (step.waits ? row.wait : row.host) += step.self;
    if (grouping_ == Grouping::kModule) {
      for (const std::size_t module : PathOf(id)) rows_[module].row.inclusive += step.self;
    }
    if (IsPartOfParent(id)) return;
    row.calls += step.spans * profile_.steps[id].calls.value_or(1);
    row.inclusive += step.inclusive;
  }

  void DescribeAverages(Row& row) const {
    const auto mean = [&](Nanos total) {
      return Stats::OfMean(static_cast<double>(total.count()) / selection_.divisor());
    };
    row.per_run = mean(row.total());
    if (row.subtree) row.subtree->per_run = mean(row.subtree->total);
    const std::optional<Nanos> median =
        row.steps.size() == 1 ? profile_.steps[row.steps.front()].median : std::nullopt;
    if (median) row.per_run->median = static_cast<double>(median->count());
  }

  void DescribeSteps(Row& row) const {
    std::set<std::string> backends;
    std::set<NodeId> listed;
    for (const StepId id : row.steps) {
      const Step& step = profile_.steps[id];
      if (!step.backend.empty()) backends.insert(step.backend);
      row.launch_only = row.launch_only || (step.launch_only && !row.device);
      if (KindIn(selection_, step) != StepKind::kLayer) continue;
      if (row.kind) row.link = std::max(row.link.value_or(Link::kExact), step.link);
      for (const NodeId layer : step.layers) {
        if (listed.insert(layer).second) row.layers.push_back(layer);
      }
    }
    if (row.backend.empty()) row.backend = Join(backends, "+");
    // XNNPACK rounds each time down to whole microseconds.
    constexpr double kShortestNs = 5000;
    row.is_too_short = row.backend == "XNNPACK" && static_cast<double>(row.host.count()) <
                                                       kShortestNs * static_cast<double>(row.calls);
  }

  const Profile& profile_;
  const Selection& selection_;
  const CounterTable& counters_;
  Grouping grouping_;
  int depth_;
  std::vector<Growing> rows_;
  std::unordered_map<std::string, std::size_t> by_id_;
  IdVector<StepId, Path> paths_;
  IdVector<StepId, StepTotals> totals_;
  std::map<KernelKey, Path> kernel_paths_;
};

}  // namespace

std::optional<double> Row::PerSecond(std::optional<double> amount) const {
  if (!amount || !per_run || per_run->mean <= 0 || launch_only || is_too_short) return std::nullopt;
  return *amount / per_run->mean * 1e9;
}

std::optional<double> Row::headroom_ns() const {
  if (!cost.least_ns || !per_run || launch_only) return std::nullopt;
  return std::max(per_run->mean - *cost.least_ns, 0.0);
}

std::vector<Row> BuildRows(const Profile& profile, const Selection& selection,
                           const CounterTable& counters, Grouping grouping, int depth,
                           bool keeps_runs) {
  if (grouping == Grouping::kThread) return ThreadRows(profile, selection);
  return RowBuilder(profile, selection, counters, grouping, depth).Build(keeps_runs);
}

}  // namespace opline
