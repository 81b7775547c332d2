#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/spill_vector.h"
#include "profile/profile.h"

namespace opline {

// Finds the runs that were going on at some time, for work that does not say which run it served.
class RunIndex {
 public:
  struct Owner {
    ProcessId process{};
    std::optional<ModelId> model{};  // Empty for any.
    // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, about the 0 that this compares with.
    auto operator<=>(const Owner&) const = default;
  };

  // Of the runs that are whole now. Unless `by_process`, every owner is of process 0.
  RunIndex(const Profile& profile, bool by_process);

  // The one run that contains the time, or kNoRun.
  RunId RunAround(Owner owner, Nanos time) const;
  // The runs of its model that an execution on a thread with no run of its own may belong to.
  std::vector<RunId> CandidatesFor(Owner owner, const Execution& execution) const;

 private:
  struct IndexedRun {
    RunId run;
    Nanos begin;
    Nanos end;
    Nanos earlier_runs_end;
  };

  void ForEachAround(Owner owner, Nanos begin, Nanos end, const auto& visit) const;

  std::map<Owner, SpillList<IndexedRun>> by_begin_;
};

}  // namespace opline
