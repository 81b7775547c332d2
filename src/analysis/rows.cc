#include "analysis/rows.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "analysis/accounting.h"
#include "analysis/row_keys.h"
#include "base/strings.h"

namespace opline {
namespace {

// A row's time in each run. Sparse, as a row may run in few of many runs.
class RunTotals {
 public:
  void Add(std::uint32_t run, Nanos time) {
    if (totals_.empty() || totals_.back().first != run) totals_.emplace_back(run, Nanos(0));
    totals_.back().second += time;
  }

  std::optional<Stats> Summarize(std::size_t runs) {
    if (runs == 0) return std::nullopt;
    std::sort(totals_.begin(), totals_.end());
    std::vector<double> samples;
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      if (i == 0 || totals_[i].first != totals_[i - 1].first) samples.push_back(0);
      samples.back() += static_cast<double>(totals_[i].second.count());
    }
    const std::size_t zeros = runs - samples.size();
    return opline::Summarize(std::move(samples), zeros);
  }

 private:
  std::vector<std::pair<std::uint32_t, Nanos>> totals_;
};

struct Tally {
  Row row;
  RunTotals own;
  RunTotals below;
  std::map<std::uint32_t, Nanos> outermost_begin;  // By thread.
};

class RowBuilder {
 public:
  RowBuilder(const Profile& profile, const Selection& selection, Grouping grouping, int depth)
      : profile_(profile),
        selection_(selection),
        grouping_(grouping),
        depth_(depth),
        paths_(profile.steps.size()) {}

  std::vector<Row> Build() && {
    IdVector<StepId, bool> counted(profile_.steps.size(), false);
    for (std::size_t i = 0; i < profile_.spans.size(); ++i) {
      if (selection_.Position(profile_, i) == Selection::kNotCounted) continue;
      counted[profile_.spans.step[i]] = true;
    }
    for (const StepId id : profile_.steps.ids()) {
      if (counted[id]) PlaceStep(id);
    }
    // Backwards, so that a span comes before those nested in it.
    for (std::size_t i = profile_.spans.size(); i-- > 0;) {
      const std::uint32_t run = selection_.Position(profile_, i);
      if (run != Selection::kNotCounted) AddSpan(i, run);
    }
    std::vector<Row> rows;
    for (Tally& tally : tallies_) {
      Row& row = rows.emplace_back(std::move(tally.row));
      row.per_run = std::exchange(tally.own, {}).Summarize(selection_.runs.size());
      if (row.subtree) row.subtree->per_run = tally.below.Summarize(selection_.runs.size());
      DescribeSteps(row);
    }
    return rows;
  }

 private:
  void PlaceStep(StepId id) {
    for (Row& row : RowsOfStep(profile_, selection_, id, grouping_, depth_)) {
      const auto [entry, is_new] = by_id_.try_emplace(row.id, tallies_.size());
      if (is_new) tallies_.push_back({std::move(row)});
      paths_[id].push_back(entry->second);
    }
    tallies_[paths_[id].back()].row.steps.push_back(id);
  }

  void AddSpan(std::size_t i, std::uint32_t run) {
    const Spans& spans = profile_.spans;
    const std::vector<std::size_t>& path = paths_[spans.step[i]];
    const Nanos host = profile_.steps[spans.step[i]].waits ? Nanos(0) : spans.self[i];
    Tally& tally = tallies_[path.back()];
    ++tally.row.calls;
    tally.row.host += host;
    tally.row.wait += spans.self[i] - host;
    tally.own.Add(run, host);
    if (grouping_ != Grouping::kModule) return AddInclusive(i, tally);
    for (const std::size_t module : path) {
      Row& row = tallies_[module].row;
      row.inclusive += spans.self[i];
      if (row.subtree) row.subtree->total += host;
      tallies_[module].below.Add(run, host);
    }
  }

  // An If inside an If of the same row is already part of the outer one's time.
  void AddInclusive(std::size_t i, Tally& tally) const {
    const Spans& spans = profile_.spans;
    const auto outer = tally.outermost_begin.find(spans.thread[i]);
    if (outer != tally.outermost_begin.end() && spans.begin[i] >= outer->second) return;
    tally.row.inclusive += spans.duration[i];
    if (spans.duration[i] > spans.self[i]) tally.outermost_begin[spans.thread[i]] = spans.begin[i];
  }

  void DescribeSteps(Row& row) const {
    std::set<std::string> backends;
    std::set<NodeId> listed;
    for (const StepId id : row.steps) {
      const Step& step = profile_.steps[id];
      if (!step.backend.empty()) backends.insert(step.backend);
      row.launch_only = row.launch_only || step.launch_only;
      if (KindIn(selection_, step) != StepKind::kLayer) continue;
      if (row.kind) row.link = std::max(row.link.value_or(Link::kExact), step.link);
      for (const NodeId layer : step.layers) {
        if (listed.insert(layer).second) row.layers.push_back(layer);
      }
    }
    row.backend = Join(backends, "+");
  }

  const Profile& profile_;
  const Selection& selection_;
  Grouping grouping_;
  int depth_;
  std::vector<Tally> tallies_;
  std::unordered_map<std::string, std::size_t> by_id_;
  IdVector<StepId, std::vector<std::size_t>> paths_;  // The step's own row is last.
};

}  // namespace

std::vector<Row> BuildRows(const Profile& profile, const Selection& selection, Grouping grouping,
                           int depth) {
  return RowBuilder(profile, selection, grouping, depth).Build();
}

}  // namespace opline
