#include "analysis/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <tuple>

namespace opline {
namespace {

using Kind = Slice::Kind;

// In the order in which tracks are shown.
struct TrackKey {
  Kind kind;
  std::uint32_t thread = 0;
  NameId device = kNoName;
  NameId queue = kNoName;
  bool is_laid_out = false;  // Only its durations are known.

  bool operator<(const TrackKey& other) const {
    return std::tie(kind, thread, device, queue, is_laid_out) <
           std::tie(other.kind, other.thread, other.device, other.queue, other.is_laid_out);
  }
};

using Gathered = std::map<TrackKey, std::vector<Slice>>;

std::string NameOf(const Profile& profile, const TrackKey& key) {
  std::string name = "runs";
  if (key.kind == Kind::kScope)
    name = key.thread == 0 ? "scopes" : fmt::format("scopes of thread {}", key.thread);
  if (key.kind == Kind::kStep) name = fmt::format("thread {}", key.thread);
  if (key.kind == Kind::kJob) name = fmt::format("jobs of thread {}", key.thread);
  if (key.kind == Kind::kKernel) {
    name = key.device == kNoName ? "device" : profile.names[key.device];
    if (key.queue != kNoName) name += ", " + profile.names[key.queue];
  }
  const auto averages = profile.models.empty() ? std::nullopt : profile.models.begin()->averages;
  if (averages && averages->runs > 1U)
    name += fmt::format(", totals of {} runs", averages->runs.value_or(0));
  return key.is_laid_out || profile.is_laid_out ? name + " (durations only)" : name;
}

class Gatherer {
 public:
  Gatherer(const Profile& profile, std::size_t count, const TimelineOfPlace& timeline_of)
      : profile_(profile), timeline_of_(timeline_of), gathered_(count) {}

  std::vector<Gathered> Gather() && {
    for (const RunId id : profile_.runs.ids()) {
      const Run& run = profile_.runs[id];
      Add({Kind::kRun}, static_cast<std::size_t>(id), run.begin, run.duration);
    }
    for (std::size_t i = 0; i < profile_.held.scope_spans.size(); ++i) {
      const ScopeSpan& span = profile_.held.scope_spans[i];
      if (span.begin) Add({Kind::kScope, span.thread}, i, *span.begin, span.duration);
    }
    const ExecutionColumns& spans = profile_.held.executions;
    for (std::size_t i = 0; i < spans.size(); ++i)
      Add({Kind::kStep, spans.thread[i]}, i, spans.begin[i], spans.duration[i]);
    for (std::size_t i = 0; i < profile_.held.jobs.size(); ++i) {
      const Job& job = profile_.held.jobs[i];
      for (const Worker& worker : job.workers)
        Add({Kind::kJob, worker.thread}, i, worker.begin, worker.duration);
      if (job.workers.empty())
        Add({Kind::kJob, job.caller.value_or(0)}, i, job.begin, job.duration);
    }
    AddKernels();
    return std::move(gathered_);
  }

 private:
  void Add(const TrackKey& key, std::size_t source, Nanos begin, Nanos duration) {
    const Slice slice{key.kind, 0, source, begin, duration};
    if (const auto timeline = timeline_of_(PlaceOf(profile_, slice), key.kind))
      gathered_[*timeline][key].push_back(slice);
  }

  // Those with no time of their own follow each other from the beginning of their run.
  void AddKernels() {
    std::map<std::tuple<RunId, NameId, NameId>, Nanos> reached;
    for (std::size_t i = 0; i < profile_.held.kernels.size(); ++i) {
      const DeviceKernel& kernel = profile_.held.kernels[i];
      Nanos begin = kernel.begin.value_or(Nanos(0));
      if (!kernel.begin) {
        const RunId run = kernel.place.run;
        Nanos& elapsed = reached[{run, kernel.device, kernel.queue}];
        begin = elapsed + (run != kNoRun ? profile_.runs[run].begin : FirstStep());
        elapsed += kernel.duration;
      }
      Add({Kind::kKernel, 0, kernel.device, kernel.queue, !kernel.begin}, i, begin,
          kernel.duration);
    }
  }

  Nanos FirstStep() const {
    return profile_.held.executions.size() > 0 ? profile_.held.executions.begin[0] : Nanos(0);
  }

  const Profile& profile_;
  const TimelineOfPlace& timeline_of_;
  std::vector<Gathered> gathered_;
};

// Returns how many it dropped. What stays has all that it lies in.
std::size_t KeepLongest(Gathered& gathered, std::size_t most) {
  std::vector<Nanos> durations;
  for (const auto& [key, slices] : gathered) {
    for (const Slice& slice : slices) durations.push_back(slice.duration);
  }
  if (durations.size() <= most) return 0;
  const auto limit = durations.begin() + static_cast<std::ptrdiff_t>(most);
  std::nth_element(durations.begin(), limit, durations.end(), std::greater());
  std::size_t dropped = 0;
  for (auto& [key, slices] : gathered)
    dropped += std::erase_if(slices, [&](const Slice& slice) { return slice.duration <= *limit; });
  return dropped;
}

// Returns the slices that do not fit, and leaves the others with their depths.
std::vector<Slice> Nest(std::vector<Slice>& slices) {
  std::vector<Slice> rest;
  std::vector<Nanos> ends;
  std::size_t kept = 0;
  for (Slice slice : slices) {
    while (!ends.empty() && ends.back() <= slice.begin) ends.pop_back();
    if (!ends.empty() && slice.end() > ends.back()) {
      rest.push_back(slice);
      continue;
    }
    slice.depth = static_cast<std::uint32_t>(ends.size());
    ends.push_back(slice.end());
    slices[kept++] = slice;
  }
  slices.resize(kept);
  return rest;
}

// Each goes to the first lane that is free.
void Spill(const std::vector<Slice>& slices, std::vector<std::vector<Slice>>& lanes) {
  using BusyUntil = std::pair<Nanos, std::size_t>;
  std::priority_queue<BusyUntil, std::vector<BusyUntil>, std::greater<>> busy;
  std::set<std::size_t> free;
  for (const Slice& slice : slices) {
    for (; !busy.empty() && busy.top().first <= slice.begin; busy.pop())
      free.insert(busy.top().second);
    const std::size_t lane = free.empty() ? lanes.size() : free.extract(free.begin()).value();
    if (lane == lanes.size()) lanes.emplace_back();
    lanes[lane].push_back(slice);
    busy.emplace(slice.end(), lane);
  }
}

void AddTracks(const std::string& name, bool nests, std::vector<Slice> slices, Timeline& timeline) {
  if (slices.empty()) return;
  // Of two with the same times, the outer one was added last.
  std::sort(slices.begin(), slices.end(), [](const Slice& a, const Slice& b) {
    return std::tie(a.begin, b.duration, b.source) < std::tie(b.begin, a.duration, a.source);
  });
  std::vector<std::vector<Slice>> lanes;
  if (nests) {
    std::vector<Slice> rest = Nest(slices);
    lanes.push_back(std::exchange(slices, std::move(rest)));
  }
  Spill(slices, lanes);
  for (std::size_t i = 0; i < lanes.size(); ++i)
    timeline.tracks.push_back(
        {i == 0 ? name : fmt::format("{} ({})", name, i + 1), std::move(lanes[i])});
}

void ForEachSlice(const Timeline& timeline, Kind kind, const auto& visit) {
  for (std::size_t track = 0; track < timeline.tracks.size(); ++track) {
    const std::vector<Slice>& slices = timeline.tracks[track].slices;
    for (std::size_t i = 0; i < slices.size() && slices[i].kind == kind; ++i)
      visit(slices[i], SliceAt{track, i});
  }
}

// A step may run many times in a run, far ahead of its device. Then only the time of the launch
// tells which of them it was, and without that there is no arrow.
void AddFlows(const Profile& profile, Timeline& timeline) {
  if (profile.held.kernels.empty()) return;
  std::map<std::pair<StepId, RunId>, std::multimap<Nanos, SliceAt>> executions;
  ForEachSlice(timeline, Kind::kStep, [&](const Slice& slice, SliceAt at) {
    executions[{profile.held.executions.step[slice.source],
                profile.held.executions.run[slice.source]}]
        .emplace(slice.begin, at);
  });
  ForEachSlice(timeline, Kind::kKernel, [&](const Slice& slice, SliceAt at) {
    const DeviceKernel& kernel = profile.held.kernels[slice.source];
    if (!kernel.place.step || !kernel.begin) return;
    const auto found = executions.find({*kernel.place.step, kernel.place.run});
    if (found == executions.end()) return;
    const auto& steps = found->second;
    if (steps.size() == 1 && timeline.left_out == 0) {
      timeline.flows.push_back({steps.begin()->second, at});
    } else if (kernel.since_queued) {
      const Nanos launched = *kernel.begin - *kernel.since_queued;
      const auto after = steps.upper_bound(launched);
      if (after == steps.begin()) return;
      const SliceAt from = std::prev(after)->second;
      if (launched <= timeline.tracks[from.track].slices[from.slice].end())
        timeline.flows.push_back({from, at});
    }
  });
}

}  // namespace

Place PlaceOf(const Profile& profile, const Slice& slice) {
  switch (slice.kind) {
    case Kind::kRun:
      return {std::nullopt, RunId{static_cast<std::uint32_t>(slice.source)}};
    case Kind::kScope:
      return {std::nullopt, profile.held.scope_spans[slice.source].run};
    case Kind::kStep:
      return {profile.held.executions.step[slice.source],
              profile.held.executions.run[slice.source]};
    case Kind::kJob:
      return profile.held.jobs[slice.source].place;
    case Kind::kKernel:
      break;
  }
  return profile.held.kernels[slice.source].place;
}

std::vector<Timeline> BuildTimelines(const Profile& profile, std::size_t count,
                                     const TimelineOfPlace& timeline_of, std::size_t most_slices) {
  std::vector<Timeline> timelines;
  for (Gathered& gathered : Gatherer(profile, count, timeline_of).Gather()) {
    Timeline& timeline = timelines.emplace_back();
    std::optional<Nanos> begin;
    for (const auto& [key, slices] : gathered) {
      for (const Slice& slice : slices) {
        timeline.end = begin ? std::max(timeline.end, slice.end()) : slice.end();
        begin = timeline.begin = std::min(begin.value_or(slice.begin), slice.begin);
      }
    }
    timeline.left_out = KeepLongest(gathered, most_slices);
    for (auto& [key, slices] : gathered)
      AddTracks(NameOf(profile, key), key.kind == Kind::kStep || key.kind == Kind::kScope,
                std::move(slices), timeline);
    AddFlows(profile, timeline);
  }
  return timelines;
}

}  // namespace opline
