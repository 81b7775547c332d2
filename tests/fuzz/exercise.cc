#include "exercise.h"

#include "analysis/cost/row_costs.h"
#include "analysis/diff/diff.h"
#include "app/declare_facts.h"
#include "app/exporters.h"
#include "app/load.h"

namespace opline {
namespace {

void CompareWithItself(Profile profile) {
  const auto all = CountedRuns::Of(std::make_shared<Profile>(std::move(profile)), {});
  if (!all) return;
  if (const Result<Compared> compared = PairParts(*all, *all)) Compare(*compared, {0.05});
}

}  // namespace

void ExerciseProfile(std::string_view bytes) {
  ByteStream input = ByteStream::FromBytes(std::string(bytes));
  Result<Profile> profile = LoadProfile(input, "input");
  if (!profile) return;
  const std::size_t views = Exporters().size() + 1;
  const std::size_t view = bytes.size() % views;
  if (view == Exporters().size()) return CompareWithItself(std::move(*profile));
  const Exporter& exporter = Exporters()[view];
  constexpr std::size_t kGroupings = static_cast<std::size_t>(Grouping::kRole) + 1;
  ReportOptions options;
  if (!exporter.is_foreign) options.by = static_cast<Grouping>(bytes.size() / views % kGroupings);
  Sink nowhere([](std::string_view /*bytes*/) { return Status(); });
  (void)Render(*profile, exporter, options, std::nullopt, {}, nowhere);
}

void ExerciseGraph(Graph graph) {
  DeclareFacts(graph);
  const LayerCosts costs(graph);
  for (const NodeId layer : graph.nodes.ids()) {
    CostOfLayer(costs, layer);
    graph.DisplayName(layer);
  }
}

}  // namespace opline
