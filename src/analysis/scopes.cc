#include "analysis/scopes.h"

#include <algorithm>

namespace opline {

void ScopeTree::Flatten(Branch& branch, const std::string& path, int depth,
                        std::vector<ScopeRow>& rows) {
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
    row.calls = inner->durations.count();
    row.per_call = inner->durations.Summarize();
    rows.push_back(row);
    const std::size_t size = rows.size();
    Flatten(*inner, row.path + "/", depth + 1, rows);
    if (row.calls == 0 && row.warmup == Nanos(0) && rows.size() == size) rows.pop_back();
  }
}

ScopeTree::Branch& ScopeTree::BranchOf(ScopeId id) {
  if (Branch* const* known = branches_.Find(id)) return **known;
  std::vector<ScopeId> path;
  std::optional<ScopeId> above = id;
  for (; above && branches_.Find(*above) == nullptr; above = profile_.scopes[*above].parent)
    path.push_back(*above);
  Branch* branch = above ? branches_[*above] : &root_;
  for (auto scope = path.rbegin(); scope != path.rend(); ++scope) {
    const std::string& name = profile_.names[profile_.scopes[*scope].name];
    branch = branches_[*scope] = &branch->inner.try_emplace(name, keeps_each_).first->second;
  }
  return *branch;
}

void ScopeTree::AddScopeSpan(const ScopeSpan& span, std::uint32_t run) {
  Branch& branch = BranchOf(span.scope);
  if (run == Selections::Slot::kWarmup) {
    branch.row.warmup += span.duration;
    return;
  }
  branch.row.total += span.duration;
  branch.row.self += span.self;
  branch.durations.Add(span.duration);
}

void ScopeTree::AddThoseOutsideRuns(const Window& window) {
  for (const ScopeSpan& span : window.scope_spans) {
    if (span.run == kNoRun) AddScopeSpan(span, 0);
  }
}

std::vector<ScopeRow> ScopeTree::Finish() {
  std::vector<ScopeRow> rows;
  Flatten(root_, "", 0, rows);
  return rows;
}

}  // namespace opline
