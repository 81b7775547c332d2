#include "analysis/run_totals.h"

#include <algorithm>
#include <unordered_map>

namespace opline {

RunPlan RunPlan::For(const Profile& profile, const Selections& all, const Selection& selection,
                     RunDetail detail) {
  constexpr std::size_t kSampledValues = 1'000'000, kFewestSampled = 64, kMostSampled = 50'000;
  constexpr std::size_t kOutlinedStretches = 60'000, kFewestStretches = 4, kMostStretches = 500;
  RunPlan plan{.runs = selection.runs.size()};
  if (detail == RunDetail::kEveryRun || plan.runs == 0 ||
      CanKeepEach(profile, all.census.timed_events() + profile.runs.size()))
    return plan;
  plan.is_exact = false;
  const std::size_t rows = std::max<std::size_t>(selection.summary.steps, 1);
  const std::size_t sampled =
      std::clamp(kSampledValues / rows / all.list.size(), kFewestSampled, kMostSampled);
  plan.stride = detail == RunDetail::kSample ? (plan.runs + sampled - 1) / sampled : 0;
  if (detail == RunDetail::kOutline)
    plan.outline_stretches =
        std::clamp(kOutlinedStretches / rows / all.list.size(), kFewestStretches, kMostStretches);
  return plan;
}

std::size_t RunPlan::PositionOfKept(std::size_t kept) const {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return kept * stride + (kept * kGoldenRatio >> 32) % stride;
}

std::optional<std::size_t> RunPlan::KeptAs(std::size_t position) const {
  const std::size_t kept = stride == 0 ? 0 : position / stride;
  return kept < kept_runs() && PositionOfKept(kept) == position ? std::optional(kept)
                                                                : std::nullopt;
}

// A few runs may be under way at once.
RunTotals::Entry<std::uint32_t>& RunTotals::EntryOf(std::uint32_t run) {
  constexpr std::size_t kMostLookedAt = 8;
  for (std::size_t back = 2; back <= std::min(short_.size(), kMostLookedAt); ++back) {
    Entry<std::uint32_t>& entry = short_[short_.size() - back];
    if (entry.run == run) return entry;
    if (entry.run < run && short_.back().run < run) break;
  }
  return short_.emplace_back(Entry<std::uint32_t>{run, 0});
}

std::vector<Point> RunTotals::Thinned(std::size_t runs, std::size_t most) const {
  if (digest_ && digest_->outline)
    return Thin(digest_->outline->PointsWithZeros(static_cast<std::int64_t>(runs)), most);
  if (runs > most && short_.empty() && long_.empty()) return {{Nanos(1), 0}, {Nanos(runs), 0}};
  std::vector<double> times(runs);
  AddTo(times);
  std::vector<Point> points;
  points.reserve(runs);
  for (const double time : times) points.push_back({Nanos(points.size() + 1), time});
  return Thin(points, most);
}

void RunTotals::AddTo(std::vector<double>& times) const {
  for (const auto& [run, ns] : short_) times[run] += ns;
  for (const auto& [run, ns] : long_) times[run] += static_cast<double>(ns);
}

std::optional<Stats> RunTotals::Summarize(std::size_t runs) const {
  if (runs == 0) return std::nullopt;
  if (const DurationHistogram* histogram = digest_ ? &digest_->histogram : nullptr)
    return histogram->Summarize(runs - std::min<std::size_t>(histogram->count(), runs));
  std::vector<double> samples;
  // A place for every run is quickest, unless the row is in few of them.
  if (constexpr std::size_t kFew = 16; short_.size() >= runs / kFew) {
    samples.resize(runs);
    AddTo(samples);
  } else {
    std::unordered_map<std::uint32_t, double> by_run;
    for (const auto& [run, ns] : short_) by_run[run] += ns;
    for (const auto& [run, ns] : long_) by_run[run] += static_cast<double>(ns);
    for (const auto& [run, ns] : by_run) samples.push_back(ns);
  }
  const std::size_t zeros = runs - samples.size();
  return opline::Summarize(std::move(samples), zeros);
}

void RunTotalsTable::Digest(std::uint32_t run, const IdMap<Column, Nanos>& totals) {
  const std::optional<std::size_t> kept = plan_.KeptAs(run);
  for (const auto& [column, time] : totals) {
    RunTotals& row = columns_[column];
    if (!row.digest_) {
      row.digest_ = std::make_shared<RunTotals::Digest>();
      if (plan_.outline_stretches > 0) row.digest_->outline.emplace(plan_.outline_stretches);
    }
    row.digest_->histogram.Add(time);
    if (auto& outline = row.digest_->outline)
      outline->Add({Nanos(run + 1), static_cast<double>(time.count())});
    if (kept) row.Keep(static_cast<std::uint32_t>(*kept), time);
  }
}

void RunTotalsTable::FinishRun(std::uint32_t run) {
  open_.Finish(run, [&](std::uint32_t finished, auto& totals) { Digest(finished, totals); });
}

RunTotals RunTotalsTable::Take(Column column) {
  open_.FinishAll([&](std::uint32_t run, auto& totals) { Digest(run, totals); });
  return std::move(columns_[column]);
}

}  // namespace opline
