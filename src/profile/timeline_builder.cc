#include "profile/timeline_builder.h"

#include <algorithm>
#include <map>
#include <tuple>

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
  if (open_gap_) builder_.gaps_[*open_gap_].end = latest_;
  open_gap_.reset();
  just_ended_.reset();
  return latest_;
}

void TimelineBuilder::Lane::Open(const Frame& frame) {
  if (open_.size() == kMaxDepth) {
    ++builder_.leftovers_.unpaired;
    Abandon();
  }
  open_.push_back(frame);
}

void TimelineBuilder::Lane::BeginRun(Nanos time, ModelId model, NameId phase, Run::Mark mark) {
  time = Advance(time);
  const RunId run =
      builder_.profile_.runs.Add({.model = model, .phase = phase, .mark = mark, .begin = time});
  builder_.run_process_.Add(process_);
  may_lack_begins_ = false;
  Open({std::nullopt, run, time});
}

void TimelineBuilder::Lane::BeginStep(Nanos time, StepId step) {
  time = Advance(time);
  auto& has_run = builder_.step_has_run_;
  while (has_run.size() < builder_.profile_.steps.size()) has_run.Add(false);
  if (!has_run[step] && !open_.empty() && open_.back().step != step) {
    builder_.profile_.steps[step].parent = open_.back().step;
  }
  has_run[step] = true;
  Open({step, open_.empty() ? kNoRun : open_.back().run, time});
}

void TimelineBuilder::Lane::EndRun(Nanos time, ModelId model) {
  End(time, [&](const Frame& frame) {
    return !frame.step && builder_.profile_.runs[frame.run].model == model;
  });
}

void TimelineBuilder::Lane::EndStep(Nanos time, StepId step) {
  End(time, [&](const Frame& frame) { return frame.step == step; });
}

void TimelineBuilder::Lane::NextStep(Nanos time, StepId step) {
  if (!open_.empty() && open_.back().step) End(time, [](const Frame&) { return true; });
  BeginStep(time, step);
}

template <typename Matches>
void TimelineBuilder::Lane::End(Nanos time, Matches matches) {
  time = Advance(time);
  if (std::none_of(open_.rbegin(), open_.rend(), matches)) {
    if (!may_lack_begins_ || !open_.empty()) ++builder_.leftovers_.unpaired;
    return;
  }
  for (; !matches(open_.back()); Abandon()) ++builder_.leftovers_.unpaired;
  const Frame frame = open_.back();
  open_.pop_back();
  just_ended_ = {frame.step, frame.run};
  const Nanos duration = time - frame.begin;
  if (!frame.step) {
    // A run inside a step stays part of that step's own time: it is another model's account.
    Run& run = builder_.profile_.runs[frame.run];
    run.duration = duration;
    run.whole = true;
    return;
  }
  Spans& spans = builder_.profile_.spans;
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
  builder_.gaps_.push_back({process_, latest_, Nanos::max()});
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
    if (!profile_.kernels.empty()) runs_by_begin_[std::nullopt].push_back(indexed);
  }
  for (auto& [model, runs] : runs_by_begin_) {
    std::sort(runs.begin(), runs.end(), [](auto& a, auto& b) { return a.begin < b.begin; });
    for (std::size_t i = 1; i < runs.size(); ++i) {
      runs[i].earlier_runs_end = std::max(runs[i - 1].earlier_runs_end, runs[i - 1].end);
    }
  }
}

RunId TimelineBuilder::RunAround(std::optional<ModelId> model, Nanos begin, Nanos end) const {
  const auto found = runs_by_begin_.find(model);
  if (found == runs_by_begin_.end()) return kNoRun;
  const std::vector<IndexedRun>& runs = found->second;
  const auto after = std::partition_point(
      runs.begin(), runs.end(), [&](const IndexedRun& run) { return run.begin <= begin; });
  if (after == runs.begin() || after[-1].end < end || after[-1].earlier_runs_end > end)
    return kNoRun;
  return after[-1].run;
}

// A step on a thread with no run of its own belongs to the one run of its model that contains it.
void TimelineBuilder::AdoptSpansOfOtherThreads() {
  Spans& spans = profile_.spans;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (spans.run[i] != kNoRun) continue;
    spans.run[i] = RunAround(profile_.steps[spans.step[i]].model, spans.begin[i],
                             spans.begin[i] + spans.duration[i]);
    if (spans.run[i] != kNoRun) profile_.runs[spans.run[i]].parallel = true;
  }
}

}  // namespace opline
