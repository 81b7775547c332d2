#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/pairing.h"
#include "profile/profile.h"
#include "profile/run_index.h"

namespace opline {

// Turns the begins and ends of some threads into runs and executions.
class Lanes {
 public:
  // The events of one thread, in order of time.
  class Lane {
   public:
    Lane(Lanes& lanes, ProcessId process) : lanes_(lanes), process_(process) {}

    void SetThread(std::uint32_t thread);
    RunId BeginRun(Nanos time, ModelId model, NameId phase, Run::Mark mark);
    // Returns the run that it ended, or kNoRun.
    RunId EndRun(Nanos time, ModelId model, bool failed = false);
    // Until it leaves, the thread's steps belong to a run that is not its own. With kNoRun that run
    // is unknown, and they are left out.
    void EnterRun(Nanos time, RunId run);
    void LeaveRun(Nanos time);
    void BeginStep(Nanos time, StepId step);
    void EndStep(Nanos time, StepId step);
    void NextStep(Nanos time, StepId step);
    // The thread was preempted for so long, just now.
    void Stall(std::uint32_t nanoseconds);
    // Since it last began, ended, entered or left a run.
    void WasOffProcessor(const OffProcessor& off);
    // Some other event happened, so nothing is missing at this time.
    void Touch(Nanos time);
    // Events are missing from the last one given until the next.
    void Gap();
    // Recording was switched on just now, so ends may come without their begins.
    void Resume(bool forget_open);

    // Blocking calls play no part in it.
    Place Current() const;
    // Of the last begin or end.
    Nanos latest() const { return latest_; }
    // The step or run that the last event ended, if it ended one.
    std::optional<Place> JustEnded() const;
    // Returns whether it is the first of this execution of the current step.
    bool NoteLaunch();
    // When the outermost open step began.
    std::optional<Nanos> InStepSince() const;

   private:
    friend class Lanes;
    struct Frame {
      enum class Kind : std::uint8_t { kStep, kRun, kEnteredRun };

      // The steps that finished inside a step that is left out lie in its parent.
      void Absorb(const Frame& inner) {
        if (inner.kind == Kind::kStep) nested += inner.nested;
      }

      Kind kind = Kind::kStep;
      bool is_guest = false;  // Its run is not the thread's own.
      bool has_launched = false;
      StepId step{};
      RunId run = kNoRun;
      std::uint32_t preempted_ns = 0;
      Nanos begin{};
      Nanos nested{};
    };

    enum class Ended : std::uint32_t { kNothing, kStep, kRun };

    Nanos Advance(Nanos time);
    void CloseGap(Nanos time);
    void EndInnermostStep(Nanos time);
    void EndInnermostStepWithCare(Nanos time);
    void AddInnermostStep(Nanos end);
    void ForEachOpenRun(const auto& visit);
    void NoteFirstExecution(StepId step);

    Lanes& lanes_;
    ProcessId process_;
    std::uint32_t thread_ = 0;
    OpenFrames<Frame> open_;
    Nanos latest_{};
    Nanos last_seen_{};
    std::optional<std::size_t> open_gap_;
    Ended just_ended_ = Ended::kNothing;
    StepId ended_step_{};
    RunId ended_run_{};
  };

  struct Leftovers {
    std::size_t unpaired = 0;
    std::size_t too_long = 0;
    std::size_t runs_with_gaps = 0;
    std::vector<StepId> open_steps;  // The innermost of each thread that stopped inside one.
    std::size_t open_runs = 0;
    std::size_t failed_runs = 0;
    std::size_t tangled_runs = 0;  // They overlap, and a step on another thread may be of either.
    std::size_t steps_of_unknown_runs = 0;
    std::size_t steps_after_their_runs = 0;
    std::size_t runs_not_left = 0;
  };

  // The first reading of some events adds their runs to the profile. A later one finds them there,
  // and changes the profile only if it is given as `surveyed`.
  Lanes(const Profile& profile, Profile* surveyed, bool is_first_reading,
        std::vector<Execution>& executions)
      : profile_(profile),
        surveyed_(surveyed),
        is_first_reading_(is_first_reading),
        executions_(executions) {}
  Lanes(const Lanes&) = delete;
  virtual ~Lanes() = default;

  Lane& AddLane(ProcessId process) { return lanes_.emplace_back(*this, process); }
  // A run that belongs to no thread, and may end on any.
  RunId OpenRun(Nanos time, ProcessId process, ModelId model, NameId phase, Run::Mark mark);
  void CloseRun(Nanos time, RunId run, bool failed);
  // False if nothing can last so long. It is then counted among the leftovers.
  bool Admit(Nanos duration);
  // Gives an execution on a thread with no run of its own to the one run of its model that contains
  // it. If several do, none of them counts.
  void Adopt(const RunIndex& index, ProcessId process, Execution& execution);
  // Appends the times at which the open steps began.
  void ListOpenSteps(std::vector<Nanos>& begins) const;
  // After the last event, of a reading that may change the profile.
  Leftovers FinishLanes();

 private:
  struct GapInterval {
    ProcessId process;
    Nanos begin;
    Nanos end;
  };

  // It has just been appended to the list.
  virtual void OnExecution(ProcessId process, Execution& execution) = 0;
  bool FitIntoRun(RunId id, Nanos& begin, Nanos& end);
  void DiscardRunsWithGaps();

  const Profile& profile_;
  Profile* surveyed_;
  bool is_first_reading_;
  std::vector<Execution>& executions_;
  std::deque<Lane> lanes_;
  std::vector<GapInterval> gaps_;
  std::uint32_t runs_seen_ = 0;
  Leftovers leftovers_;
};

// The rest runs for every step of a recording, and is here so that it can be inlined.

inline void Lanes::Lane::Touch(Nanos time) {
  last_seen_ = time;
  if (open_gap_) [[unlikely]]
    CloseGap(time);
}

inline Nanos Lanes::Lane::Advance(Nanos time) {
  // With nothing open, time may step back: finished runs can be reported in any order.
  if (!open_.empty()) time = std::max(latest_, time);
  Touch(latest_ = time);
  just_ended_ = Ended::kNothing;
  return time;
}

inline void Lanes::Lane::BeginStep(Nanos time, StepId step) {
  time = Advance(time);
  if (lanes_.is_first_reading_ && lanes_.profile_.steps[step].order == UINT32_MAX) [[unlikely]]
    NoteFirstExecution(step);
  const RunId run = open_.empty() ? kNoRun : open_.innermost().run;
  const bool is_guest = !open_.empty() && open_.innermost().is_guest;
  Frame& frame = open_.Begin();
  frame.is_guest = is_guest;
  frame.step = step;
  frame.run = run;
  frame.begin = time;
}

inline void Lanes::Lane::EndStep(Nanos time, StepId step) {
  time = Advance(time);
  const auto matches = [step](const Frame& one) {
    return one.kind == Frame::Kind::kStep && one.step == step;
  };
  if (open_.FindForEnd(matches) != nullptr) EndInnermostStep(time);
}

inline void Lanes::Lane::NextStep(Nanos time, StepId step) {
  if (!open_.empty() && open_.innermost().kind == Frame::Kind::kStep)
    EndInnermostStep(Advance(time));
  BeginStep(time, step);
}

inline void Lanes::Lane::EndInnermostStep(Nanos time) {
  const Frame& frame = open_.innermost();
  if (frame.is_guest || time - frame.begin > kLongestDuration)
    return EndInnermostStepWithCare(time);
  AddInnermostStep(time);
}

inline void Lanes::Lane::AddInnermostStep(Nanos end) {
  const Frame& frame = open_.innermost();
  const Nanos duration = end - frame.begin;
  Execution& execution = lanes_.executions_.emplace_back();
  execution.begin = frame.begin;
  execution.duration = duration;
  execution.self = duration - frame.nested;
  execution.step = ended_step_ = frame.step;
  execution.run = ended_run_ = frame.run;
  execution.thread = thread_;
  execution.preempted_ns = frame.preempted_ns;
  just_ended_ = Ended::kStep;
  open_.Close();
  if (!open_.empty()) open_.innermost().nested += duration;
  lanes_.OnExecution(process_, execution);
}

}  // namespace opline
