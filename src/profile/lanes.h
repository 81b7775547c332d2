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
    std::optional<Place> JustEnded() const { return just_ended_; }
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
      StepId step{};
      RunId run = kNoRun;
      Nanos begin{};
      Nanos nested{};
    };

    Nanos Advance(Nanos time);
    void EndInnermostStep(Nanos time);
    void NoteFirstExecution(StepId step);

    Lanes& lanes_;
    ProcessId process_;
    std::uint32_t thread_ = 0;
    OpenFrames<Frame> open_;
    Nanos latest_{};
    Nanos last_seen_{};
    std::optional<std::size_t> open_gap_;
    std::optional<Place> just_ended_;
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
  };

  // The first reading of some events adds their runs to the profile. A later one finds them there,
  // and changes the profile only if it is given as `surveyed`.
  Lanes(const Profile& profile, Profile* surveyed, bool is_first_reading)
      : profile_(profile), surveyed_(surveyed), is_first_reading_(is_first_reading) {}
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
  void Adopt(const RunIndex& index, Execution& execution);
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

  virtual void AddExecution(const Execution& execution) = 0;
  bool FitIntoItsRun(Execution& execution);
  void DiscardRunsWithGaps();

  const Profile& profile_;
  Profile* surveyed_;
  bool is_first_reading_;
  std::deque<Lane> lanes_;
  std::vector<GapInterval> gaps_;
  std::uint32_t runs_seen_ = 0;
  Leftovers leftovers_;
};

}  // namespace opline
