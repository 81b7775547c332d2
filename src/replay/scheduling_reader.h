#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "format/events.h"
#include "profile/profile.h"
#include "replay/chunk_index.h"

namespace opline::replay {

// Gives each run the load on its process while it lasted.
class LoadReader {
 public:
  void AddLoad(ProcessId process, Nanos time, const format::Arguments::Values& arguments);
  void BeginRun(RunId id, const Run& run);
  void EndRun(RunId id, Run& run);

 private:
  using Amounts = std::array<double, 3>;  // In the order of a kLoad's arguments.

  // The last rates hold until there are new ones.
  struct Course {
    Amounts SumsAt(Nanos time) const;

    Nanos since{};
    Amounts sums{};
    Amounts rates{};
  };

  std::map<ProcessId, Course> courses_;
  std::unordered_map<RunId, Amounts> sums_at_begin_;
};

// Completes the runs that a runtime timed itself with what their runner measured around them.
void AddMeteredRuns(const std::vector<DescriptionBatch>& descriptions, Profile& profile);

}  // namespace opline::replay
