#pragma once

#include <string>
#include <vector>

#include "analysis/selection.h"
#include "analysis/statistics.h"

namespace opline {

struct ScopeRow {
  std::string path;  // "load/parse"
  std::string name;
  int depth = 0;
  std::size_t calls = 0;
  Nanos total{};
  Nanos self{};
  Nanos warmup{};                 // In the warm-up runs, and no part of the rest.
  std::optional<Stats> per_call;  // Empty if it never ended.
};

// Those of the counted runs. Each is followed by the scopes inside it.
std::vector<ScopeRow> SummarizeScopes(const Profile& profile, const Selection& selection,
                                      bool also_outside_runs);

}  // namespace opline
