#include "analysis/pipeline.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "profile/run_order.h"

namespace opline {
namespace {

bool IsInTree(const Run& run) { return run.has_ended && !run.is_nested; }

// A scope that holds runs, at any depth, ends with a row for the rest of its own time.
std::vector<ScopeRow> WithTimeOutsideModels(std::vector<ScopeRow> rows) {
  struct Open {
    std::size_t position;
    bool has_runs = false;
  };
  std::vector<ScopeRow> all;
  std::vector<Open> open;
  const auto close_to = [&](std::size_t depth) {
    for (; open.size() > depth; open.pop_back()) {
      const ScopeRow scope = all[open.back().position];
      if (!open.back().has_runs || scope.self <= Nanos(0)) continue;
      const std::string name = "(outside models)";
      all.push_back({ScopeRow::Kind::kOutsideModels, scope.path + "/" + name, name, scope.depth + 1,
                     0, scope.self, scope.self});
    }
  };
  for (ScopeRow& row : rows) {
    close_to(row.depth);
    row.self = std::max(row.self, Nanos(0));
    for (Open& scope : open) scope.has_runs = scope.has_runs || row.kind == ScopeRow::Kind::kRuns;
    open.push_back({all.size()});
    all.push_back(std::move(row));
  }
  close_to(0);
  return all;
}

}  // namespace

PipelineBuilder::PipelineBuilder(const Profile& profile, const Selections& selections)
    : profile_(profile),
      tree_(profile, CanKeepEach(profile, selections.census.scope_spans + profile.runs.size())) {
  if (profile.may_lack_runs || profile.is_laid_out ||
      !IsOneOf(PropertyOf(profile.properties, "sample_every"), {"", "1"}))
    return;
  is_wanted_ = std::ranges::count_if(selections.models, &ModelSummary::has_runs) > 1;
  if (is_wanted_ || profile.scopes.empty()) return;
  for (const Run& run : profile.runs) is_wanted_ = is_wanted_ || (run.scope && IsInTree(run));
}

void PipelineBuilder::Add(const Window& window) {
  if (!is_wanted_) return;
  tree_.AddThoseOutsideRuns(window);
  for (const ScopeSpan& span : window.scope_spans) {
    if (!span.begin) continue;
    begin_ = std::min(begin_, *span.begin);
    end_ = std::max(end_, *span.begin + span.duration);
  }
}

std::optional<Pipeline> PipelineBuilder::Finish() {
  if (!is_wanted_) return std::nullopt;
  std::map<ModelId, Nanos> by_model;
  Nanos covered{}, covered_until = Nanos::min();
  ForEachRunByTime(profile_, [&](RunId /*id*/, const Run& run) {
    if (!IsInTree(run)) return;
    tree_.AddRun(run);
    by_model[run.model] += run.duration;
    begin_ = std::min(begin_, run.begin);
    covered += std::max(run.end() - std::max(run.begin, covered_until), Nanos(0));
    covered_until = std::max(covered_until, run.end());
  });
  if (by_model.empty()) return std::nullopt;
  const Nanos span = std::max(end_, covered_until) - begin_;
  Pipeline pipeline{.span = span,
                    .outside_models = span - covered,
                    .rows = WithTimeOutsideModels(tree_.Finish())};
  for (const auto& [model, time] : by_model) pipeline.models.push_back({model, time});
  std::ranges::stable_sort(pipeline.models, std::greater(), &Pipeline::Share::time);
  return pipeline;
}

}  // namespace opline
