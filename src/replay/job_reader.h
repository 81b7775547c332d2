#pragma once

#include <deque>
#include <unordered_map>

#include "profile/coverage.h"
#include "replay/origins.h"

namespace opline::replay {

// Gathers the work of host threads into jobs.
class JobReader {
 public:
  explicit JobReader(Reading& reading) : reading_(reading) {}

  void SetLane(std::uint32_t thread, const Lanes::Lane* lane);
  void NoteExecution(const Execution& execution) {
    if (measures_workers_) NoteTimeInSteps(execution);
  }
  // Takes the work nested in it out of its busy time, and finds its time in steps. Call it as soon
  // as the worker is known, with the time at which that is.
  void Measure(Worker& worker, Nanos now);
  void MeasureCaller(Job& job);
  // A kernel that its thread marked. Those of one token and name make a job.
  void AddKernel(format::SourceId source, std::uint32_t token, NameId name, Worker worker,
                 const Origin& origin);
  void Finish();

 private:
  struct Thread {
    const Lanes::Lane* lane = nullptr;
    Coverage in_steps;
    Coverage in_jobs;
  };

  void NoteTimeInSteps(const Execution& execution);
  void NoteDuration(Nanos duration);
  static Nanos InSteps(Thread& thread, Nanos begin, Nanos end);
  void EmitOldestToken();
  void Emit(Job job) {
    const RunId run = job.place.run;
    reading_.Emit(&Window::jobs, std::move(job), run);
  }

  Reading& reading_;
  const bool measures_workers_ = reading_.survey == nullptr && reading_.hindsight.has_workers;
  IdMap<std::uint32_t, Thread> threads_;
  // By source and token. More of a token's kernels may follow at any time, so the latest stay open.
  std::unordered_map<std::uint64_t, std::vector<Job>> open_jobs_;
  std::deque<std::uint64_t> open_tokens_;
  std::size_t open_workers_ = 0;
};

}  // namespace opline::replay
