#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <variant>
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
    RunId BeginRun(Nanos time, ModelId model, NameId phase, Run::Mark mark);
    void EndRun(Nanos time, ModelId model, bool failed = false);
    void BeginStep(Nanos time, StepId step);
    void EndStep(Nanos time, StepId step);
    void NextStep(Nanos time, StepId step);
    // Some other event happened, so nothing is missing at this time.
    void Touch(Nanos time);
    // Events are missing from the last one given until the next.
    void Gap();
    // Recording was switched on just now, so ends may come without their begins.
    void Resume(bool forget_open);

    // False if nothing can last so long. The profile then says that something was left out.
    bool Admit(Nanos duration);

    // Blocking calls play no part in it.
    Place Current() const;
    // Of the last begin or end.
    Nanos latest() const { return latest_; }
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
    Frame& Open(RunId run, Nanos time);
    void Abandon();

    TimelineBuilder& builder_;
    std::uint32_t process_;
    std::uint32_t thread_ = 0;
    std::vector<Frame> open_;
    Nanos latest_{};
    Nanos last_seen_{};
    std::optional<std::size_t> open_gap_;
    std::optional<Place> just_ended_;
    bool may_lack_begins_ = false;
  };

  struct Leftovers {
    std::size_t unpaired = 0;
    std::size_t runs_with_gaps = 0;
    std::vector<StepId> open_steps;  // The innermost of each thread that stopped inside one.
    std::size_t open_runs = 0;
    std::size_t failed_runs = 0;
    std::size_t tangled_runs = 0;  // They overlap, and a step on another thread may be of either.
  };

  explicit TimelineBuilder(Profile& profile) : profile_(profile) {}

  Lane& AddLane(std::uint32_t process) { return lanes_.emplace_back(*this, process); }
  // Call it once every step knows its model.
  Leftovers Finish();
  // After that: the one run, of a model or of a process, that contains a stretch of time.
  using Owner = std::variant<ModelId, std::uint32_t>;
  RunId RunAround(Owner owner, Nanos begin, Nanos end) const;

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

  std::vector<RunId> RunsAround(Owner owner, Nanos begin, Nanos end) const;
  void IndexRuns();
  void DiscardRunsWithGaps();
  void AdoptSpansOfOtherThreads();

  Profile& profile_;
  std::deque<Lane> lanes_;
  std::vector<GapInterval> gaps_;
  IdVector<RunId, std::uint32_t> run_process_;
  std::uint32_t steps_seen_ = 0;
  std::size_t too_long_ = 0;
  std::map<Owner, std::vector<IndexedRun>> runs_by_begin_;
  Leftovers leftovers_;
};

}  // namespace opline
