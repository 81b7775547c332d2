#pragma once

#include <map>
#include <variant>
#include <vector>

#include "base/spill_vector.h"
#include "profile/profile.h"

namespace opline {

// Finds the runs that were going on at some time, for work that does not say which run it served.
class RunIndex {
 public:
  using Owner = std::variant<ModelId, ProcessId>;

  RunIndex() = default;
  // Of the runs that are whole now.
  explicit RunIndex(const Profile& profile);

  // The one run that contains the time, or kNoRun.
  RunId RunAround(Owner owner, Nanos time) const;
  // The runs of its model that an execution on a thread with no run of its own may belong to.
  std::vector<RunId> CandidatesFor(ModelId model, const Execution& execution) const;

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
