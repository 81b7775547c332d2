#include "analysis/scopes.h"

#include <algorithm>
#include <map>

namespace opline {
namespace {

struct Branch {
  ScopeRow row;
  std::vector<double> durations;
  std::map<std::string, Branch> inner;  // By name, as each process has ids of its own.
};

void Flatten(Branch& branch, const std::string& path, int depth, std::vector<ScopeRow>& rows) {
  std::vector<Branch*> by_time;
  for (auto& [name, inner] : branch.inner) {
    inner.row.name = name;
    by_time.push_back(&inner);
  }
  std::stable_sort(by_time.begin(), by_time.end(),
                   [](auto* a, auto* b) { return a->row.total > b->row.total; });
  for (Branch* inner : by_time) {
    ScopeRow& row = inner->row;
    row.path = path + row.name;
    row.depth = depth;
    row.calls = inner->durations.size();
    row.per_call = Summarize(std::move(inner->durations));
    rows.push_back(row);
    const std::size_t size = rows.size();
    Flatten(*inner, row.path + "/", depth + 1, rows);
    if (row.calls == 0 && row.warmup == Nanos(0) && rows.size() == size) rows.pop_back();
  }
}

}  // namespace

std::vector<ScopeRow> SummarizeScopes(const Profile& profile, const Selection& selection,
                                      bool also_outside_runs) {
  Branch root;
  IdVector<ScopeId, Branch*> branches;
  for (const Scope& scope : profile.scopes) {
    branches.Add(
        &(scope.parent ? *branches[*scope.parent] : root).inner[profile.names[scope.name]]);
  }
  for (const ScopeSpan& span : profile.held.scope_spans) {
    if (span.run == kNoRun && !also_outside_runs) continue;
    Branch& branch = *branches[span.scope];
    if (selection.Excludes(span.run)) {
      if (std::binary_search(selection.warmup.begin(), selection.warmup.end(), span.run))
        branch.row.warmup += span.duration;
      continue;
    }
    branch.row.total += span.duration;
    branch.row.self += span.self;
    branch.durations.push_back(static_cast<double>(span.duration.count()));
  }
  std::vector<ScopeRow> rows;
  Flatten(root, "", 0, rows);
  return rows;
}

}  // namespace opline
