#include "analysis/inside/start_up.h"

#include <algorithm>

#include "profile/run_size.h"

namespace opline {

std::optional<Nanos> TimeInFirstRun(const FirstRun& first, const Row& row) {
  std::optional<Nanos> sum;
  for (const StepId step : row.steps) {
    if (const Nanos* self = first.self.Find(step)) sum = sum.value_or(Nanos(0)) + *self;
  }
  return sum;
}

std::optional<StartUp> SummarizeStartUp(const Profile& profile, const Selection& selection,
                                        const FirstRun* first, const std::vector<Row>& rows) {
  constexpr std::size_t kMostRows = 3;
  if (!selection.model) return std::nullopt;
  const Model& model = profile.models[*selection.model];
  StartUp start{model.loading ? &*model.loading : nullptr};
  const std::optional<RunId> id = selection.summary.first_run;
  if (!id || first == nullptr || !profile.runs[*id].whole || profile.is_excerpt)
    return model.loading ? std::optional(start) : std::nullopt;
  const Run run = profile.runs[*id];
  start.first_run = run.latency();
  if (run.scheduling.page_faults > 0) start.first_page_faults = run.scheduling.page_faults;
  if (selection.runs.empty() || selection.runs.back() == *id) return start;
  const Run last = profile.runs[selection.runs.back()];
  start.is_like_later_runs = run.phase == last.phase && HaveAlikeItems(run, last) &&
                             (!run.inputs || !last.inputs ||
                              HaveSameShapes(profile.InputsOf(run), profile.InputsOf(last)));
  for (const Row& row : rows) {
    const std::optional<Nanos> time =
        start.is_like_later_runs ? TimeInFirstRun(*first, row) : std::nullopt;
    const double usual = row.device ? static_cast<double>(row.host.count()) / selection.divisor()
                                    : row.typical_ns.value_or(0);
    if (const double extra = static_cast<double>(time.value_or(Nanos(0)).count()) - usual;
        extra > usual / 2) {
      start.slow_rows.push_back({TitleOf(row, model.graph), extra});
    }
  }
  std::ranges::stable_sort(start.slow_rows, std::greater(), &StartUp::SlowRow::extra_ns);
  if (start.slow_rows.size() > kMostRows) start.slow_rows.resize(kMostRows);
  return start;
}

}  // namespace opline
