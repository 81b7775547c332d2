#include "analysis/growth.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/dimensions.h"
#include "profile/run_size.h"

namespace opline {
namespace {

// Of the dimensions that vary, a language model's own, or else the first with the most sizes.
std::string ChooseDimension(const Profile& profile, const Selection& selection) {
  constexpr std::size_t kMostRunsTried = 256;
  const Run first = profile.runs[selection.runs.front()];
  Dimensions dimensions(profile);
  std::vector<std::string> names = dimensions.NamesIn(first);
  if (first.items > 0) {
    const bool decodes = profile.names[first.phase] == kDecodePhase;
    names = {decodes ? kContextDimension : kTokensDimension};
  }
  std::string chosen;
  std::size_t most = 1;
  const std::size_t tried = std::min(selection.runs.size(), kMostRunsTried);
  for (const std::string& name : names) {
    std::set<std::optional<std::int64_t>> sizes;
    for (std::size_t i = 0; i < tried; ++i) {
      // Not evenly spaced, which could fall in step with the program.
      const std::size_t span = selection.runs.size() / tried;
      const Run run =
          profile.runs[selection.runs[i * selection.runs.size() / tried + i * i % span]];
      sizes.insert(dimensions.SizeIn(run, name));
    }
    sizes.erase(std::nullopt);
    if (sizes.size() > most) chosen = name, most = sizes.size();
  }
  return chosen;
}

}  // namespace

GrowthWatcher::GrowthWatcher(const Profile& profile, const Selection& selection)
    : profile_(profile) {
  if (selection.runs.size() < 2) return;
  const std::string dimension = ChooseDimension(profile, selection);
  if (dimension.empty()) return;
  Dimensions dimensions(profile);
  std::set<std::int64_t> few;
  std::int64_t least = INT64_MAX, most = 0;
  const NameId phase = profile.runs[selection.runs.front()].phase;
  for (const RunId id : selection.runs) {
    if (profile.runs[id].phase != phase) return;
    const std::optional<std::int64_t> size = dimensions.SizeIn(profile.runs[id], dimension);
    if (size < 1) continue;
    if (few.size() <= kMostRanges) few.insert(size.value_or(1));
    least = std::min(least, size.value_or(1)), most = std::max(most, size.value_or(1));
  }
  if (few.size() < 2) return;
  std::vector<std::int64_t> starts(few.begin(), few.end());
  if (few.size() > kMostRanges) {
    starts.clear();
    const double span = static_cast<double>(most) / static_cast<double>(least);
    const std::size_t count = span < 2 ? kMostRanges / 2 : kMostRanges;
    for (std::size_t i = 0; i < count; ++i) {
      const double factor = std::pow(span, static_cast<double>(i) / static_cast<double>(count));
      starts.push_back(std::llround(static_cast<double>(least) * factor));
    }
  }
  CutIntoRanges(selection, dimension, starts);
}

void GrowthWatcher::CutIntoRanges(const Selection& selection, const std::string& dimension,
                                  const std::vector<std::int64_t>& starts) {
  Dimensions dimensions(profile_);
  std::vector<LatencyGrowth::Range> ranges(starts.size());
  std::vector<Distribution> latencies(starts.size(),
                                      Distribution(CanKeepEach(profile_, selection.runs.size())));
  std::vector<double> net(starts.size());
  for (const RunId id : selection.runs) {
    const Run run = profile_.runs[id];
    const std::int64_t size = dimensions.SizeIn(run, dimension).value_or(0);
    const std::ptrdiff_t i = std::ranges::upper_bound(starts, size) - starts.begin() - 1;
    // A stall that is in no known step would be taken for that step's time.
    const bool has_lost_stall =
        run.scheduling.preempted() - run.scheduling.placed > run.latency() / 20;
    range_of_run_.push_back(i < 0 || has_lost_stall ? kMostRanges : i);
    if (i < 0) continue;
    ranges[i] = {std::min(ranges[i].least, size), std::max(ranges[i].most, size),
                 ranges[i].mean_size + static_cast<double>(size), ranges[i].runs + 1};
    latencies[i].Add(run.latency());
    net[i] += static_cast<double>((run.latency() - run.scheduling.preempted()).count());
  }
  LatencyGrowth& latency = latency_.emplace(LatencyGrowth{dimension});
  std::array<std::uint8_t, kMostRanges + 1> kept_as{};
  kept_as.back() = kMostRanges;
  std::vector<double> means;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    kept_as[i] = latency.ranges.size();
    if (ranges[i].runs == 0) continue;
    ranges[i].mean_size /= static_cast<double>(ranges[i].runs);
    ranges[i].wall = latencies[i].Summarize().value_or(Stats());
    latency.ranges.push_back(ranges[i]);
    // A runtime may prepare for each new size, and a busy machine moves the median too.
    means.push_back(std::min(net[i] / static_cast<double>(ranges[i].runs), ranges[i].wall.median));
  }
  for (std::uint8_t& range : range_of_run_) {
    range = kept_as[range];
    if (range != kMostRanges) ++followed_runs_[range];
  }
  latency.exponent = ExponentOf(means);
}

GrowthWatcher::Times& GrowthWatcher::TimesOf(StepId id) {
  while (profile_.steps[id].stand_in && profile_.steps[id].parent)
    id = profile_.steps[id].parent.value_or(id);
  return by_step_[id];
}

void GrowthWatcher::AddExecutions(std::span<const Execution> executions, std::uint32_t run) {
  const std::size_t range = range_of_run_[run];
  if (range == kMostRanges) return;
  for (const Execution& execution : executions) {
    if (profile_.steps[execution.step].waits) continue;
    const Nanos net = std::max(execution.self - Nanos(execution.preempted_ns), Nanos(0));
    TimesOf(execution.step).host[range] += static_cast<double>(net.count());
  }
}

void GrowthWatcher::AddKernel(const DeviceKernel& kernel, std::uint32_t run) {
  if (kernel.place.step && range_of_run_[run] != kMostRanges)
    TimesOf(*kernel.place.step).device[range_of_run_[run]] +=
        static_cast<double>(kernel.duration.count());
}

// The slope of a line through the logarithms. Sizes that lie close together would give only noise.
std::optional<double> GrowthWatcher::ExponentOf(const std::vector<double>& times) const {
  constexpr double kLeastSpan = 2, kFewestRuns = 6;
  if (!latency_) return std::nullopt;
  const std::vector<LatencyGrowth::Range>& ranges = latency_->ranges;
  if (ranges.back().mean_size < kLeastSpan * ranges.front().mean_size) return std::nullopt;
  double runs = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (times[i] <= 0) return std::nullopt;
    const auto weight = static_cast<double>(ranges[i].runs);
    const double size = std::log(ranges[i].mean_size), time = std::log(times[i]);
    runs += weight, x += weight * size, y += weight * time;
    xx += weight * size * size, xy += weight * size * time;
  }
  if (runs < kFewestRuns) return std::nullopt;
  return (runs * xy - x * y) / (runs * xx - x * x);
}

void GrowthWatcher::AddTo(std::vector<Row>& rows) const {
  if (!latency_) return;
  const std::vector<LatencyGrowth::Range>& ranges = latency_->ranges;
  if (std::ranges::count(std::span(followed_runs_).first(ranges.size()), 0) > 0) return;
  for (Row& row : rows) {
    if (row.kernel || row.thread || row.steps.empty()) continue;
    std::vector<double> means(ranges.size());
    for (const StepId id : row.steps) {
      const Times* times = by_step_.Find(id);
      for (std::size_t i = 0; times != nullptr && i < ranges.size(); ++i)
        means[i] += (row.device ? times->device : times->host)[i] / followed_runs_[i];
    }
    row.growth = {means, ExponentOf(means)};
  }
}

}  // namespace opline
