#pragma once

#include <deque>
#include <unordered_map>

#include "format/events.h"
#include "replay/reading.h"

namespace opline::replay {

// Gives each sample of the code its step, by its thread and its time.
class SampleReader {
 public:
  explicit SampleReader(Reading& reading) : reading_(reading) {}

  // `lane` is null once the thread has none.
  void SetLane(format::SourceId source, std::uint32_t thread, const Lanes::Lane* lane);
  void Add(format::SourceId source, const format::Event& sample);
  // A worker's samples are known to be a step's only when its job has ended.
  void AddJob(format::SourceId source, const Job& job);

 private:
  struct Thread {
    const Lanes::Lane* lane = nullptr;
    std::deque<std::pair<Nanos, std::uint32_t>> outside_steps;  // With their sites.
  };

  void Emit(StepId step, RunId run, std::uint32_t site);

  Reading& reading_;
  std::unordered_map<std::uint64_t, Thread> threads_;  // By source and thread.
  bool has_samples_ = false;
};

}  // namespace opline::replay
