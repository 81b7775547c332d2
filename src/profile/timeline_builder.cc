#include "profile/timeline_builder.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/strings.h"

namespace opline {
namespace {

// Bounds the search for an end's begin, and the memory that begins without ends can take.
constexpr std::size_t kMaxDepth = 1024;

}  // namespace

void TimelineBuilder::Lane::SetThread(std::uint32_t thread) {
  if (std::exchange(thread_, thread) == thread) return;
  for (; !open_.empty(); Abandon()) ++builder_.leftovers_.unpaired;
}

Nanos TimelineBuilder::Lane::Advance(Nanos time) {
  // With nothing open, time may step back: finished runs can be reported in any order.
  latest_ = open_.empty() ? time : std::max(latest_, time);
  Touch(latest_);
  just_ended_.reset();
  return latest_;
}

void TimelineBuilder::Lane::Touch(Nanos time) {
  last_seen_ = time;
  if (open_gap_) builder_.gaps_[*open_gap_].end = time;
  open_gap_.reset();
}

bool TimelineBuilder::Lane::Admit(Nanos duration) {
  if (duration <= kLongestDuration) return true;
  ++builder_.too_long_;
  return false;
}

Place TimelineBuilder::Lane::Current() const {
  for (auto frame = open_.rbegin(); frame != open_.rend(); ++frame) {
    if (!frame->step || !builder_.profile_.steps[*frame->step].stand_in)
      return {frame->step, frame->run};
  }
  return {};
}

// The frame is filled in where it lies. Copying one that was just written stalls the processor.
TimelineBuilder::Lane::Frame& TimelineBuilder::Lane::Open(RunId run, Nanos time) {
  if (open_.size() == kMaxDepth) {
    ++builder_.leftovers_.unpaired;
    Abandon();
  }
  Frame& frame = open_.emplace_back();
  frame.run = run;
  frame.begin = time;
  return frame;
}

RunId TimelineBuilder::Lane::BeginRun(Nanos time, ModelId model, NameId phase, Run::Mark mark) {
  time = Advance(time);
  const RunId run =
      builder_.profile_.runs.Add({.model = model, .phase = phase, .mark = mark, .begin = time});
  builder_.run_process_.Add(process_);
  may_lack_begins_ = false;
  Open(run, time);
  return run;
}

void TimelineBuilder::Lane::BeginStep(Nanos time, StepId step) {
  time = Advance(time);
  Step& begun = builder_.profile_.steps[step];
  if (begun.order == UINT32_MAX && !begun.stand_in) {
    if (!open_.empty() && open_.back().step != step) begun.parent = Current().step;
    // In the middle of a run, what it is nested in may have gone unseen.
    if (!may_lack_begins_) begun.order = builder_.steps_seen_++;
  }
  Open(open_.empty() ? kNoRun : open_.back().run, time).step.emplace(step);
}

void TimelineBuilder::Lane::EndRun(Nanos time, ModelId model, bool failed) {
  End(time, [&](const Frame& frame) {
    return !frame.step && builder_.profile_.runs[frame.run].model == model;
  });
  if (!failed || !just_ended_) return;
  builder_.profile_.runs[just_ended_->run].whole = false;
  ++builder_.leftovers_.failed_runs;
}

void TimelineBuilder::Lane::EndStep(Nanos time, StepId step) {
  End(time, [&](const Frame& frame) { return frame.step == step; });
}

void TimelineBuilder::Lane::NextStep(Nanos time, StepId step) {
  if (!open_.empty() && open_.back().step) End(time, [](const Frame&) { return true; });
  BeginStep(time, step);
}

template <typename Matches>
[[gnu::flatten]] void TimelineBuilder::Lane::End(Nanos time, Matches matches) {
  time = Advance(time);
  if (std::none_of(open_.rbegin(), open_.rend(), matches)) {
    if (!may_lack_begins_ || !open_.empty()) ++builder_.leftovers_.unpaired;
    return;
  }
  for (; !matches(open_.back()); Abandon()) ++builder_.leftovers_.unpaired;
  const Frame frame = open_.back();
  const Nanos duration = time - frame.begin;
  if (!Admit(duration)) return Abandon();
  open_.pop_back();
  just_ended_ = {frame.step, frame.run};
  if (!frame.step) {
    // A run inside a step stays part of that step's own time: it is another model's account.
    Run& run = builder_.profile_.runs[frame.run];
    run.duration = duration;
    run.whole = true;
    return;
  }
  ExecutionColumns& spans = builder_.profile_.held.executions;
  spans.begin.push_back(frame.begin);
  spans.duration.push_back(duration);
  spans.self.push_back(duration - frame.nested);
  spans.step.push_back(*frame.step);
  spans.run.push_back(frame.run);
  spans.thread.push_back(thread_);
  if (!open_.empty()) open_.back().nested += duration;
}

// Forgets the innermost frame. The steps that finished inside a step now lie in its parent.
void TimelineBuilder::Lane::Abandon() {
  const Frame frame = open_.back();
  open_.pop_back();
  if (frame.step && !open_.empty()) open_.back().nested += frame.nested;
}

void TimelineBuilder::Lane::Gap() {
  for (; !open_.empty(); open_.pop_back()) {
    if (!open_.back().step) ++builder_.leftovers_.runs_with_gaps;
  }
  may_lack_begins_ = true;
  just_ended_.reset();
  if (open_gap_) return;
  open_gap_ = builder_.gaps_.size();
  builder_.gaps_.push_back({process_, last_seen_, Nanos::max()});
}

void TimelineBuilder::Lane::Resume(bool forget_open) {
  if (forget_open) open_.clear();
  may_lack_begins_ = true;
}

TimelineBuilder::Leftovers TimelineBuilder::Finish() {
  for (const Lane& lane : lanes_) {
    if (lane.open_.empty()) continue;
    if (const auto step = lane.open_.back().step) leftovers_.open_steps.push_back(*step);
    for (const Lane::Frame& frame : lane.open_) leftovers_.open_runs += frame.step ? 0 : 1;
  }
  if (too_long_ > 0)
    profile_.NoteLoss(Count(too_long_, "event") + " left out for lasting over a year");
  IndexRuns();
  AdoptSpansOfOtherThreads();
  DiscardRunsWithGaps();
  return leftovers_;
}

// Any thread of the process may have been working for the run when its events were dropped.
void TimelineBuilder::DiscardRunsWithGaps() {
  const auto earlier = [](const GapInterval& a, const GapInterval& b) {
    return std::tie(a.process, a.begin) < std::tie(b.process, b.begin);
  };
  std::sort(gaps_.begin(), gaps_.end(), earlier);
  for (std::size_t i = 1; i < gaps_.size(); ++i) {
    if (gaps_[i].process != gaps_[i - 1].process) continue;
    gaps_[i].end = std::max(gaps_[i].end, gaps_[i - 1].end);
  }
  for (const RunId id : profile_.runs.ids()) {
    Run& run = profile_.runs[id];
    const GapInterval end_of_run{run_process_[id], run.begin + run.duration, {}};
    const auto after = std::lower_bound(gaps_.begin(), gaps_.end(), end_of_run, earlier);
    if (!run.whole || after == gaps_.begin()) continue;
    if (const GapInterval& gap = after[-1];
        gap.process == run_process_[id] && gap.end > run.begin) {
      run.whole = false;
      ++leftovers_.runs_with_gaps;
    }
  }
}

void TimelineBuilder::IndexRuns() {
  for (const RunId id : profile_.runs.ids()) {
    const Run& run = profile_.runs[id];
    if (!run.whole) continue;
    const IndexedRun indexed{id, run.begin, run.begin + run.duration, {}};
    runs_by_begin_[run.model].push_back(indexed);
    if (!profile_.held.kernels.empty() || !profile_.held.jobs.empty())
      runs_by_begin_[run_process_[id]].push_back(indexed);
  }
  for (auto& [model, runs] : runs_by_begin_) {
    std::sort(runs.begin(), runs.end(), [](auto& a, auto& b) { return a.begin < b.begin; });
    for (std::size_t i = 1; i < runs.size(); ++i) {
      runs[i].earlier_runs_end = std::max(runs[i - 1].earlier_runs_end, runs[i - 1].end);
    }
  }
}

std::vector<RunId> TimelineBuilder::RunsAround(Owner owner, Nanos begin, Nanos end) const {
  constexpr int kMostLookedAt = 256;
  std::vector<RunId> around;
  const auto found = runs_by_begin_.find(owner);
  if (found == runs_by_begin_.end()) return around;
  const std::vector<IndexedRun>& runs = found->second;
  auto run = std::partition_point(runs.begin(), runs.end(),
                                  [&](const IndexedRun& one) { return one.begin <= begin; });
  for (int i = 0; i < kMostLookedAt && run != runs.begin(); ++i) {
    if ((--run)->end >= end) around.push_back(run->run);
    if (run->earlier_runs_end <= end) break;
  }
  return around;
}

RunId TimelineBuilder::RunAround(Owner owner, Nanos begin, Nanos end) const {
  const std::vector<RunId> around = RunsAround(owner, begin, end);
  return around.size() == 1 ? around.front() : kNoRun;
}

// A step on a thread with no run of its own belongs to the one run of its model that contains it.
void TimelineBuilder::AdoptSpansOfOtherThreads() {
  ExecutionColumns& spans = profile_.held.executions;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (spans.run[i] != kNoRun) continue;
    const Nanos begin = spans.begin[i], end = begin + spans.duration[i];
    std::vector<RunId> around = RunsAround(profile_.steps[spans.step[i]].model, begin, end);
    // By a coarse clock, a step just before or after a run can lie wholly on its edge.
    std::erase_if(around, [&](RunId id) {
      const Run& run = profile_.runs[id];
      return end == run.begin || begin == run.begin + run.duration;
    });
    if (around.size() == 1) {
      spans.run[i] = around.front();
      profile_.runs[around.front()].parallel = true;
      continue;
    }
    for (const RunId run : around) {
      Run& tangled = profile_.runs[run];
      if (std::exchange(tangled.whole, false) && tangled.mark != Run::Mark::kSetup)
        ++leftovers_.tangled_runs;
    }
  }
}

}  // namespace opline
