#include "analysis/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <set>

namespace opline {
namespace {

using Kind = Slice::Kind;

// Returns the slices that do not fit, and leaves the others with their depths.
std::vector<Slice> Nest(std::vector<Slice>& slices, std::vector<Nanos>& ends, Nanos taken_until) {
  std::vector<Slice> nested, rest;
  nested.reserve(slices.size());
  for (Slice& slice : slices) {
    // It ended so late that what lies inside it has been taken already.
    if (slice.begin <= taken_until) {
      nested.push_back(std::move(slice));
      continue;
    }
    while (!ends.empty() && ends.back() <= slice.begin) ends.pop_back();
    if (!ends.empty() && slice.end() > ends.back()) {
      rest.push_back(std::move(slice));
      continue;
    }
    slice.depth = static_cast<std::uint32_t>(ends.size());
    ends.push_back(slice.end());
    nested.push_back(std::move(slice));
  }
  slices = std::move(nested);
  return rest;
}

// Each goes to the first lane that is free.
std::vector<std::vector<Slice>> Spill(std::vector<Slice> slices, std::vector<Nanos>& busy_until) {
  using BusyUntil = std::pair<Nanos, std::size_t>;
  std::priority_queue<BusyUntil, std::vector<BusyUntil>, std::greater<>> busy;
  for (std::size_t lane = 0; lane < busy_until.size(); ++lane) busy.emplace(busy_until[lane], lane);
  std::set<std::size_t> free;
  std::vector<std::vector<Slice>> lanes(busy_until.size());
  for (Slice& slice : slices) {
    for (; !busy.empty() && busy.top().first <= slice.begin; busy.pop())
      free.insert(busy.top().second);
    const std::size_t lane = free.empty() ? lanes.size() : free.extract(free.begin()).value();
    if (lane == lanes.size()) lanes.emplace_back(), busy_until.emplace_back();
    busy.emplace(busy_until[lane] = slice.end(), lane);
    lanes[lane].push_back(std::move(slice));
  }
  return lanes;
}

}  // namespace

std::string TimelineLayout::NameOf(const TrackKey& key) const {
  std::string name = "runs";
  if (key.kind == Kind::kScope)
    name = key.thread == 0 ? "scopes" : fmt::format("scopes of thread {}", key.thread);
  if (key.kind == Kind::kStep) name = fmt::format("thread {}", key.thread);
  if (key.kind == Kind::kJob) name = fmt::format("jobs of thread {}", key.thread);
  if (key.kind == Kind::kKernel) {
    name = key.device == kNoName ? "device" : profile_.names[key.device];
    if (key.queue != kNoName) name += ", " + profile_.names[key.queue];
  }
  const auto averages = profile_.models.empty() ? std::nullopt : profile_.models.begin()->averages;
  if (averages && averages->runs > 1U)
    name += fmt::format(", totals of {} runs", averages->runs.value_or(0));
  return key.is_laid_out || profile_.is_laid_out ? name + " (durations only)" : name;
}

void TimelineLayout::Add(const TrackKey& key, Slice slice) {
  begin_ = std::min(begin_, slice.begin);
  end_ = std::max(end_, slice.end());
  if (most_slices_ == 0 || slice.duration <= too_short_) {
    ++left_out_;
    return;
  }
  slice.kind = key.kind;
  groups_[key].waiting.push_back(std::move(slice));
  if (++size_ / 2 > most_slices_) KeepLongest();
}

void TimelineLayout::AddRun(RunId id) {
  const Run& run = profile_.runs[id];
  Add({Kind::kRun}, {.begin = run.begin, .duration = run.duration, .place = {.run = id}});
}

void TimelineLayout::AddExecutions(std::span<const Execution> executions, std::uint32_t /*run*/) {
  for (const Execution& one : executions)
    Add({Kind::kStep, one.thread},
        {.begin = one.begin, .duration = one.duration, .place = one.place()});
}

void TimelineLayout::AddScopeSpan(const ScopeSpan& span, std::uint32_t run) {
  if (!span.begin || run == Selections::Slot::kWarmup) return;
  Add({Kind::kScope, span.thread}, {.begin = *span.begin,
                                    .duration = span.duration,
                                    .place = {.run = span.run},
                                    .name = profile_.scopes[span.scope].name});
}

void TimelineLayout::AddJob(const Job& job, std::uint32_t /*run*/) {
  const auto add = [&](std::uint32_t thread, Nanos begin, Nanos duration) {
    Add({Kind::kJob, thread},
        {.begin = begin, .duration = duration, .place = job.place, .name = job.name});
  };
  for (const Worker& worker : job.workers) add(worker.thread, worker.begin, worker.duration);
  if (job.workers.empty()) add(job.caller.value_or(0), job.begin, job.duration);
}

// Those with no time of their own follow each other from the beginning of their run.
void TimelineLayout::AddKernel(const DeviceKernel& kernel, std::uint32_t /*run*/) {
  Nanos begin = kernel.begin.value_or(Nanos(0));
  if (!kernel.begin) {
    const RunId run = kernel.place.run;
    Nanos& elapsed = laid_out_[{run, kernel.device, kernel.queue}];
    begin = elapsed +
            (run != kNoRun ? profile_.runs[run].begin : census_.first_begin.value_or(Nanos(0)));
    elapsed += kernel.duration;
  }
  Add({Kind::kKernel, 0, kernel.device, kernel.queue, !kernel.begin},
      {.begin = begin,
       .duration = kernel.duration,
       .place = kernel.place,
       .name = kernel.name,
       .kernel = most_slices_ > 0 ? std::make_shared<DeviceKernel>(kernel) : nullptr});
}

void TimelineLayout::FinishRun(RunId id, std::uint32_t /*run*/) {
  auto entry = laid_out_.lower_bound({id, kNoName, kNoName});
  while (entry != laid_out_.end() && std::get<RunId>(entry->first) == id)
    entry = laid_out_.erase(entry);
}

std::optional<std::pair<Nanos, Nanos>> TimelineLayout::extent() const {
  return begin_ == Nanos::max() ? std::nullopt : std::optional(std::pair(begin_, end_));
}

// What stays has all that it lies in.
void TimelineLayout::KeepLongest() {
  if (size_ <= most_slices_) return;
  std::vector<Nanos> durations;
  durations.reserve(size_);
  for (const auto& [key, group] : groups_) {
    for (const Slice& slice : group.waiting) durations.push_back(slice.duration);
  }
  const auto limit = durations.begin() + static_cast<std::ptrdiff_t>(most_slices_);
  std::nth_element(durations.begin(), limit, durations.end(), std::greater());
  too_short_ = *limit;
  for (auto& [key, group] : groups_) {
    const std::size_t dropped = std::erase_if(
        group.waiting, [&](const Slice& slice) { return slice.duration <= too_short_; });
    left_out_ += dropped;
    size_ -= dropped;
  }
}

// A step may run many times in a run, far ahead of its device. Then only the time of the launch
// tells which of them it was, and without that there is no arrow.
void TimelineLayout::AddFlows(Nanos until) {
  if (groups_.empty() || groups_.rbegin()->first.kind != Kind::kKernel) return;
  std::vector<Slice*> steps;
  for (auto& [key, group] : groups_) {
    for (std::size_t i = 0; key.kind == Kind::kStep && i < group.waiting.size(); ++i)
      steps.push_back(&group.waiting[i]);
  }
  const auto place_before = [](const Slice* a, const Slice* b) {
    return std::tie(a->place.run, a->place.step) < std::tie(b->place.run, b->place.step);
  };
  std::sort(steps.begin(), steps.end(), [&](const Slice* a, const Slice* b) {
    return place_before(a, b) || (!place_before(b, a) && a->begin < b->begin);
  });
  const auto has_every_step_of = [&](RunId id) {
    if (left_out_ > 0 || id == kNoRun)
      return left_out_ == 0 && !steps_taken_until_ && until == Nanos::max();
    const Run& run = profile_.runs[id];
    return run.begin > steps_taken_until_ && (until == Nanos::max() || run.end() < end_);
  };
  const auto launcher_of = [&](const Slice& slice) -> Slice* {
    const DeviceKernel& kernel = *slice.kernel;
    const auto [first, last] = std::equal_range(steps.begin(), steps.end(), &slice, place_before);
    if (first == last || !kernel.begin) return nullptr;
    if (last - first == 1 && has_every_step_of(slice.place.run)) return *first;
    if (!kernel.since_queued) return nullptr;
    const Nanos launched = *kernel.begin - *kernel.since_queued;
    const auto after = std::partition_point(
        first, last, [&](const Slice* step) { return step->begin <= launched; });
    return after != first && launched <= after[-1]->end() ? after[-1] : nullptr;
  };
  std::vector<std::pair<Slice*, Slice*>> arrows;
  for (auto& [key, group] : groups_) {
    for (std::size_t i = 0; key.kind == Kind::kKernel && i < group.waiting.size(); ++i) {
      Slice& kernel = group.waiting[i];
      Slice* const step = kernel.flows == 0 ? launcher_of(kernel) : nullptr;
      if (step == nullptr || step->begin > until) continue;
      arrows.emplace_back(step, &kernel);
      ++step->flows;
    }
  }
  for (const auto& [step, kernel] : arrows) {
    if (step->first_flow == 0) {
      step->first_flow = flows_ + 1;
      flows_ += std::exchange(step->flows, 0);
    }
    kernel->first_flow = step->first_flow + step->flows++;
    kernel->flows = 1;
  }
}

void TimelineLayout::Lay(const TrackKey& key, TrackGroup& group, std::vector<Slice> slices,
                         Timeline& timeline) {
  // Of two with the same times, the outer one was added last.
  std::reverse(slices.begin(), slices.end());
  std::stable_sort(slices.begin(), slices.end(), [](const Slice& a, const Slice& b) {
    return std::tie(a.begin, b.duration) < std::tie(b.begin, a.duration);
  });
  std::vector<std::vector<Slice>> lanes;
  if (key.kind == Kind::kStep || key.kind == Kind::kScope) {
    const Nanos last_begin = slices.back().begin;
    // A span that may end on another thread need not nest, however late it is.
    const bool is_of_one_thread = key.kind == Kind::kStep || key.thread != 0;
    std::vector<Slice> rest;
    for (; !is_of_one_thread && rest.size() < slices.size() &&
           slices[rest.size()].begin <= group.taken_until;)
      rest.push_back(slices[rest.size()]);
    slices.erase(slices.begin(), slices.begin() + std::ssize(rest));
    for (Slice& slice : Nest(slices, group.open_ends, group.taken_until))
      rest.push_back(std::move(slice));
    group.taken_until = std::max(group.taken_until, last_begin);
    lanes.push_back(std::exchange(slices, std::move(rest)));
  }
  for (std::vector<Slice>& lane : Spill(std::move(slices), group.busy_until))
    lanes.push_back(std::move(lane));
  const std::string name = NameOf(key);
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    if (lanes[i].empty()) continue;
    if (i == group.numbers.size()) group.numbers.push_back(tracks_++);
    timeline.tracks.push_back({group.numbers[i], static_cast<std::size_t>(key.kind),
                               i == 0 ? name : fmt::format("{} ({})", name, i + 1),
                               std::move(lanes[i])});
  }
}

Timeline TimelineLayout::TakeUpTo(Nanos until) {
  KeepLongest();
  AddFlows(until);
  const auto [begin, end] = extent().value_or(std::pair(Nanos(0), Nanos(0)));
  Timeline timeline{.begin = begin, .end = end, .left_out = left_out_};
  for (auto& [key, group] : groups_) {
    std::vector<Slice> taken;
    for (Slice& slice : std::exchange(group.waiting, {}))
      (slice.begin <= until ? taken : group.waiting).push_back(std::move(slice));
    if (taken.empty()) continue;
    size_ -= taken.size();
    if (key.kind == Kind::kStep) steps_taken_until_ = std::max(steps_taken_until_, {until});
    Lay(key, group, std::move(taken), timeline);
  }
  return timeline;
}

Timeline TimelineLayout::TakeEarlierHalf() {
  std::vector<Nanos> begins;
  begins.reserve(size_);
  for (const auto& [key, group] : groups_) {
    for (const Slice& slice : group.waiting) begins.push_back(slice.begin);
  }
  if (begins.empty()) return {};
  const auto middle = begins.begin() + std::ssize(begins) / 2;
  std::nth_element(begins.begin(), middle, begins.end());
  return TakeUpTo(*middle);
}

}  // namespace opline
