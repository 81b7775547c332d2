#pragma once

#include <cstdint>

#include "profile/lanes.h"

namespace opline {

// Fills in a profile's runs and held executions, from the events of each thread in turn.
class TimelineBuilder final : public Lanes {
 public:
  explicit TimelineBuilder(Profile& profile)
      : Lanes(profile, &profile, true, last_), built_(profile) {}

  Lane& AddLane(std::uint32_t process) { return Lanes::AddLane(ProcessId{process}); }
  // Call it once every step knows its model.
  Leftovers Finish();
  // After that: the one run of the model that contains a time, or kNoRun.
  RunId RunAround(ModelId model, Nanos time) { return Index().RunAround({.model = model}, time); }

 private:
  void OnExecution(ProcessId /*process*/, Execution& execution) override {
    built_.held.executions.push_back(execution);
    last_.clear();
  }
  const RunIndex& Index();

  Profile& built_;
  std::vector<Execution> last_;
  std::optional<RunIndex> index_;
};

}  // namespace opline
