#include "driver/rivals.h"

#include "analysis/diff/diff.h"

namespace opline {

std::vector<PreparedModel> PrepareRivals(ModelSetup setup, const PreparedModel& own) {
  std::vector<PreparedModel> rivals;
  setup.runtime_library.clear();
  for (const RuntimeInfo* runtime : own.context->runtimes) {
    if (runtime == &own.runtime() || runtime->run == nullptr) continue;
    setup.runtime = runtime->name;
    setup.backend = runtime->run->backends.exact;
    Result<PreparedModel> rival = PreparedModel::From(setup, *own.context);
    if (!rival || rival->request.generation.has_value() != own.request.generation.has_value())
      continue;
    if (RunnerProcess::Start(rival->library, nullptr, *own.context))
      rivals.push_back(std::move(*rival));
  }
  return rivals;
}

std::vector<Rival::Layer> FindDecidingLayers(PreparedModel& own, PreparedModel& rival,
                                             bool is_faster, const OnProgress& on_progress) {
  constexpr std::size_t kRounds = 2, kMostNamed = 3;
  const TrialOptions options{.rounds = kRounds,
                             .team_time = TeamTime::kSteadiest,
                             .title = std::string(rival.runtime().name) + ", by layer: "};
  Result<std::vector<Contender>> both = RunTrial(std::array{&own, &rival}, options, on_progress);
  if (!both) return {};
  Compared compared{.interleaved = true};
  compared.parts.push_back({std::move(both->front().phases.front().samples),
                            std::move(both->back().phases.front().samples)});
  const bool pools = compared.parts.front()[0].front().model().repeats_blocks;
  const Diff diff = Compare(compared, {.by = pools ? Grouping::kPattern : Grouping::kLayer});
  std::vector<Rival::Layer> layers;
  for (const DiffRow& row : diff.rows) {
    if (layers.size() < kMostNamed && (row.growth_ns() < 0) == is_faster)
      layers.push_back({diff.TitleOf(row), row.change.a_ns, row.change.b_ns});
  }
  return layers;
}

}  // namespace opline
