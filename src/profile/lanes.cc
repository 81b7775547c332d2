#include "profile/lanes.h"

#include <algorithm>
#include <tuple>

namespace opline {

void Lanes::Lane::CloseGap(Nanos time) {
  if (open_gap_) lanes_.gaps_[*open_gap_].end = time;
  open_gap_.reset();
}

void Lanes::Lane::SetThread(std::uint32_t thread) {
  if (std::exchange(thread_, thread) != thread) open_.LeaveOutAll();
}

Place Lanes::Lane::Current() const {
  for (auto frame = open_.frames().rbegin(); frame != open_.frames().rend(); ++frame) {
    if (frame->kind != Frame::Kind::kStep) return {std::nullopt, frame->run};
    if (!lanes_.profile_.steps[frame->step].stand_in) return {frame->step, frame->run};
  }
  return {};
}

bool Lanes::Lane::NoteLaunch() {
  const std::span<Frame> frames = open_.changeable_frames();
  for (std::size_t depth = frames.size(); depth-- > 0;) {
    Frame& frame = frames[depth];
    if (frame.kind != Frame::Kind::kStep) return false;
    if (!lanes_.profile_.steps[frame.step].stand_in)
      return !std::exchange(frame.has_launched, true);
  }
  return false;
}

std::optional<Place> Lanes::Lane::JustEnded() const {
  if (just_ended_ == Ended::kNothing) return std::nullopt;
  return Place{just_ended_ == Ended::kStep ? std::optional(ended_step_) : std::nullopt, ended_run_};
}

std::optional<Nanos> Lanes::Lane::InStepSince() const {
  for (const Frame& frame : open_.frames()) {
    if (frame.kind == Frame::Kind::kStep) return frame.begin;
  }
  return std::nullopt;
}

RunId Lanes::Lane::BeginRun(Nanos time, ModelId model, NameId phase, Run::Mark mark) {
  time = Advance(time);
  const RunId run = lanes_.OpenRun(time, process_, model, phase, mark);
  open_.Resynchronize();
  open_.Begin() = {.kind = Frame::Kind::kRun, .run = run, .begin = time};
  return run;
}

// A run inside a step stays part of that step's own time: it is another model's account.
RunId Lanes::Lane::EndRun(Nanos time, ModelId model, bool failed) {
  time = Advance(time);
  const std::optional<Frame> frame = open_.End([&](const Frame& one) {
    return one.kind == Frame::Kind::kRun && lanes_.profile_.runs[one.run].model == model;
  });
  if (!frame) return kNoRun;
  lanes_.CloseRun(time, frame->run, failed);
  just_ended_ = Ended::kRun;
  ended_run_ = frame->run;
  return frame->run;
}

void Lanes::Lane::EnterRun(Nanos time, RunId run) {
  time = Advance(time);
  if (open_.empty()) open_.Resynchronize();
  // Runs that are never left must not use up the room that steps need.
  constexpr std::size_t kMostEntered = 8;
  const auto is_entered = [](const Frame& one) { return one.kind == Frame::Kind::kEnteredRun; };
  if (const std::vector<Frame>& frames = open_.frames();
      frames.size() >= kMostEntered &&
      std::all_of(frames.end() - kMostEntered, frames.end(), is_entered)) {
    open_.Close();
    ++lanes_.leftovers_.runs_not_left;
  }
  open_.Begin() = {.kind = Frame::Kind::kEnteredRun, .is_guest = true, .run = run, .begin = time};
}

void Lanes::Lane::LeaveRun(Nanos time) {
  Advance(time);
  const std::optional<Frame> frame =
      open_.End([](const Frame& one) { return one.kind == Frame::Kind::kEnteredRun; });
  // A step that waits for its run's work may lend a hand with it, and that time counts only once.
  if (frame && !open_.empty() && open_.innermost().run == frame->run)
    open_.innermost().nested += frame->nested;
}

void Lanes::Lane::ForEachOpenRun(const auto& visit) {
  if (!lanes_.is_first_reading_) return;
  RunId last = kNoRun;
  for (const Frame& frame : open_.frames()) {
    if (frame.run != kNoRun && std::exchange(last, frame.run) != frame.run)
      visit(lanes_.surveyed_->runs[frame.run].scheduling);
  }
}

void Lanes::Lane::Stall(std::uint32_t nanoseconds) {
  ForEachOpenRun([&](Scheduling& run) { Scheduling::AddTime(run.placed, Nanos(nanoseconds)); });
  // A run inside a step is part of that step's own time, so the innermost step of each run has it.
  std::optional<RunId> charged;
  const std::span<Frame> frames = open_.changeable_frames();
  for (std::size_t depth = frames.size(); depth-- > 0;) {
    Frame& frame = frames[depth];
    if (frame.kind == Frame::Kind::kStep && std::exchange(charged, frame.run) != frame.run)
      frame.preempted_ns += std::min(nanoseconds, UINT32_MAX - frame.preempted_ns);
  }
}

void Lanes::Lane::WasOffProcessor(const OffProcessor& off) {
  ForEachOpenRun([&](Scheduling& run) { run.Add(off); });
}

void Lanes::Lane::NoteFirstExecution(StepId step) {
  Step& begun = lanes_.surveyed_->steps[step];
  if (begun.stand_in) return;
  if (const Frame* outer = open_.empty() ? nullptr : &open_.innermost();
      outer != nullptr && (outer->kind != Frame::Kind::kStep || outer->step != step))
    begun.parent = Current().step;
  // In the middle of a run, what it is nested in may have gone unseen.
  if (!open_.may_lack_begins()) begun.order = lanes_.surveyed_->steps_ordered++;
}

void Lanes::Lane::EndInnermostStepWithCare(Nanos time) {
  Frame& frame = open_.innermost();
  if (!lanes_.Admit(time - frame.begin) ||
      (frame.is_guest && !lanes_.FitIntoRun(frame.run, frame.begin, time)))
    return open_.Abandon();
  frame.nested = std::min(frame.nested, time - frame.begin);
  AddInnermostStep(time);
}

void Lanes::Lane::Gap() {
  for (const Frame& frame : open_.frames()) {
    if (frame.kind == Frame::Kind::kRun) ++lanes_.leftovers_.runs_with_gaps;
  }
  Resume(true);
  just_ended_ = Ended::kNothing;
  if (open_gap_) return;
  open_gap_ = lanes_.gaps_.size();
  lanes_.gaps_.push_back({process_, last_seen_, Nanos::max()});
}

void Lanes::Lane::Resume(bool forget_open) { open_.Interrupt(forget_open); }

RunId Lanes::OpenRun(Nanos time, ProcessId process, ModelId model, NameId phase, Run::Mark mark) {
  if (!is_first_reading_) return RunId{runs_seen_++};
  return surveyed_->runs.Add({.model = model,
                              .phase = phase,
                              .process = process,
                              .mark = mark,

                              .begin = time});
}

void Lanes::CloseRun(Nanos time, RunId id, bool failed) {
  const Nanos duration = std::max(time - profile_.runs[id].begin, Nanos(0));
  if (!Admit(duration)) return;
  if (failed) ++leftovers_.failed_runs;
  if (!is_first_reading_) return;
  Run& run = surveyed_->runs[id];
  run.duration = duration;
  run.has_ended = true;
  run.has_failed = failed;
  run.whole = !failed;
}

bool Lanes::Admit(Nanos duration) {
  if (duration <= kLongestDuration) return true;
  ++leftovers_.too_long;
  return false;
}

// A worker may say that the run is done just before it ends its own step.
bool Lanes::FitIntoRun(RunId id, Nanos& begin, Nanos& end) {
  if (id == kNoRun) {
    ++leftovers_.steps_of_unknown_runs;
    return false;
  }
  const Run& run = profile_.runs[id];
  if (run.has_ended && begin > run.end()) {
    ++leftovers_.steps_after_their_runs;
    return false;
  }
  begin = std::max(begin, run.begin);
  end = std::max(run.has_ended ? std::min(end, run.end()) : end, begin);
  if (surveyed_ != nullptr) surveyed_->runs[id].parallel = true;
  return true;
}

void Lanes::Adopt(const RunIndex& index, ProcessId process, Execution& execution) {
  const std::vector<RunId> around =
      index.CandidatesFor({process, profile_.steps[execution.step].model}, execution);
  if (around.size() == 1) execution.run = around.front();
  if (surveyed_ == nullptr) return;
  for (const RunId id : around) {
    Run& run = surveyed_->runs[id];
    (around.size() == 1 ? run.parallel : run.is_tangled) = true;
  }
}

void Lanes::ListOpenSteps(std::vector<Nanos>& begins) const {
  for (const Lane& lane : lanes_) {
    for (const Lane::Frame& frame : lane.open_.frames()) {
      if (frame.kind == Lane::Frame::Kind::kStep) begins.push_back(frame.begin);
    }
  }
}

Lanes::Leftovers Lanes::FinishLanes() {
  using Kind = Lane::Frame::Kind;
  for (const Lane& lane : lanes_) {
    leftovers_.unpaired += lane.open_.unpaired();
    const std::vector<Lane::Frame>& frames = lane.open_.frames();
    if (!frames.empty() && frames.back().kind == Kind::kStep)
      leftovers_.open_steps.push_back(frames.back().step);
    for (const Lane::Frame& frame : frames)
      leftovers_.open_runs += frame.kind == Kind::kRun ? 1 : 0;
  }
  for (Run& run : surveyed_->runs) {
    if (run.is_tangled && std::exchange(run.whole, false) && run.mark != Run::Mark::kSetup)
      ++leftovers_.tangled_runs;
  }
  DiscardRunsWithGaps();
  return leftovers_;
}

// Any thread of the process may have been working for the run when its events were dropped.
void Lanes::DiscardRunsWithGaps() {
  if (gaps_.empty()) return;
  const auto earlier = [](const GapInterval& a, const GapInterval& b) {
    return std::tie(a.process, a.begin) < std::tie(b.process, b.begin);
  };
  std::sort(gaps_.begin(), gaps_.end(), earlier);
  for (std::size_t i = 1; i < gaps_.size(); ++i) {
    if (gaps_[i].process != gaps_[i - 1].process) continue;
    gaps_[i].end = std::max(gaps_[i].end, gaps_[i - 1].end);
  }
  for (Run& run : surveyed_->runs) {
    const GapInterval end_of_run{run.process, run.end(), {}};
    const auto after = std::lower_bound(gaps_.begin(), gaps_.end(), end_of_run, earlier);
    if (!run.whole || after == gaps_.begin()) continue;
    if (const GapInterval& gap = after[-1]; gap.process == run.process && gap.end > run.begin) {
      run.whole = false;
      ++leftovers_.runs_with_gaps;
    }
  }
}

}  // namespace opline
