#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace opline {

// Turns begins and ends into a profile's runs and spans. It takes any sequence at all: what does
// not pair up is counted and left out, never guessed.
class TimelineBuilder {
 public:
  // The events of one thread, in order of time.
  class Lane {
   public:
    Lane(TimelineBuilder& builder, std::uint32_t process) : builder_(builder), process_(process) {}

    void SetThread(std::uint32_t thread);
    void BeginRun(Nanos time, ModelId model, NameId phase, Run::Mark mark);
    void EndRun(Nanos time, ModelId model);
    void BeginStep(Nanos time, StepId step);
    void EndStep(Nanos time, StepId step);
    void NextStep(Nanos time, StepId step);
    // Events are missing from the last one given until the next.
    void Gap();
    // Recording was switched on just now, so ends may come without their begins.
    void Resume(bool forget_open);

    Place Current() const {
      return open_.empty() ? Place() : Place{open_.back().step, open_.back().run};
    }
    // The step or run that the last event ended, if it ended one.
    std::optional<Place> JustEnded() const { return just_ended_; }

   private:
    friend class TimelineBuilder;
    struct Frame {
      std::optional<StepId> step;  // Empty for a run.
      RunId run;
      Nanos begin;
      Nanos nested{};
    };

    Nanos Advance(Nanos time);
    template <typename Matches>
    void End(Nanos time, Matches matches);
    void Open(const Frame& frame);
    void Abandon();

    TimelineBuilder& builder_;
    std::uint32_t process_;
    std::uint32_t thread_ = 0;
    std::vector<Frame> open_;
    Nanos latest_{};
    std::optional<std::size_t> open_gap_;
    std::optional<Place> just_ended_;
    bool may_lack_begins_ = false;
  };

  struct Leftovers {
    std::size_t unpaired = 0;
    std::size_t runs_with_gaps = 0;
    std::vector<StepId> open_steps;  // The innermost of each thread that stopped inside one.
    std::size_t open_runs = 0;
  };

  explicit TimelineBuilder(Profile& profile) : profile_(profile) {}

  Lane& AddLane(std::uint32_t process) { return lanes_.emplace_back(*this, process); }
  // Call it once every step knows its model.
  Leftovers Finish();
  // After that: the one run, of this model or of any, that contains a stretch of time.
  RunId RunAround(std::optional<ModelId> model, Nanos begin, Nanos end) const;

 private:
  struct GapInterval {
    std::uint32_t process;
    Nanos begin;
    Nanos end;
  };

  struct IndexedRun {
    RunId run;
    Nanos begin;
    Nanos end;
    Nanos earlier_runs_end;
  };

  void IndexRuns();
  void DiscardRunsWithGaps();
  void AdoptSpansOfOtherThreads();

  Profile& profile_;
  std::deque<Lane> lanes_;
  std::vector<GapInterval> gaps_;
  IdVector<RunId, std::uint32_t> run_process_;
  IdVector<StepId, bool> step_has_run_;
  std::map<std::optional<ModelId>, std::vector<IndexedRun>> runs_by_begin_;
  Leftovers leftovers_;
};

}  // namespace opline
