#include "analysis/scopes.h"

#include <algorithm>
#include <utility>

namespace opline {

void ScopeTree::Flatten(Branch& branch, const std::string& path, int depth,
                        std::vector<ScopeRow>& rows) {
  std::vector<Branch*> by_time;
  for (auto* branches : {&branch.inner, &branch.runs}) {
    for (auto& [name, inner] : *branches) {
      inner.row.name = name;
      by_time.push_back(&inner);
    }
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

void ScopeTree::AddRun(const Run& run) {
  const std::string& phase = profile_.names[run.phase];
  const std::string name = profile_.models[run.model].name + (phase.empty() ? "" : ", " + phase);
  Branch& scope = run.scope ? BranchOf(*run.scope) : root_;
  Branch& runs = scope.runs.try_emplace(name, keeps_each_).first->second;
  runs.row.kind = ScopeRow::Kind::kRuns;
  runs.row.total += run.duration;
  runs.row.self += run.duration;
  runs.durations.Add(run.duration);
  scope.row.self -= run.duration;
}

std::vector<ScopeRow> ScopeTree::Finish() {
  std::vector<ScopeRow> rows;
  Flatten(root_, "", 0, rows);
  return rows;
}

std::size_t KeepLongestScopes(std::vector<ScopeRow>& scopes, std::size_t most) {
  if (scopes.size() <= most) return 0;
  // A scope ranks no lower than any inside it, though it may never have ended itself.
  std::vector<std::pair<Nanos, std::size_t>> ranks(scopes.size());
  std::vector<Nanos> longest_by_depth;
  for (std::size_t i = scopes.size(); i-- > 0;) {
    const auto depth = static_cast<std::size_t>(scopes[i].depth);
    longest_by_depth.resize(std::max(longest_by_depth.size(), depth + 2));
    const Nanos time = std::max(scopes[i].total + scopes[i].warmup,
                                std::exchange(longest_by_depth[depth + 1], Nanos(0)));
    longest_by_depth[depth] = std::max(longest_by_depth[depth], time);
    ranks[i] = {-time, i};
  }
  std::ranges::sort(ranks);
  ranks.resize(most);
  std::ranges::sort(ranks, {}, &std::pair<Nanos, std::size_t>::second);
  std::vector<ScopeRow> kept;
  kept.reserve(most);
  for (const auto& [rank, position] : ranks) kept.push_back(std::move(scopes[position]));
  return std::exchange(scopes, std::move(kept)).size() - most;
}

}  // namespace opline
