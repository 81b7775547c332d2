#pragma once

#include <unordered_map>

#include "analysis/diff/parts.h"

// On a busy machine a model's threads seldom run at the same time. Two models that run in turn are
// then compared by their steadiest executions, which show their work, but not how well it is
// shared.
namespace opline {

bool HasBusyTeam(const Part& part);

// Each row at its best in any process, which does show that.
class FastestRows {
 public:
  explicit FastestRows(const Part& part);

  // These widen the interval, and return true, if the fastest executions tell another story.
  bool WidenLatency(Change& change) const;
  bool WidenRows(const std::array<std::vector<std::string>, 2>& ids, Change& change) const;

 private:
  std::array<std::unordered_map<std::string_view, double>, 2> least_ns_;
};

}  // namespace opline
