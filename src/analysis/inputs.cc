#include "analysis/inputs.h"

#include <algorithm>
#include <map>

#include "base/strings.h"

namespace opline {
namespace {

using ShapesKey = std::vector<std::tuple<std::string, std::string, std::optional<Shape>>>;

ShapesKey KeyOf(const std::vector<Input>& inputs) {
  ShapesKey key;
  for (const auto& [name, type] : inputs) key.emplace_back(name, type.data_type, type.shape);
  return key;
}

}  // namespace

std::vector<InputsSummary> SummarizeInputs(const Profile& profile, const Selection& selection) {
  std::vector<RunId> runs = selection.runs;
  std::stable_sort(runs.begin(), runs.end(),
                   [&](RunId a, RunId b) { return profile.runs[a].begin < profile.runs[b].begin; });
  std::vector<InputsSummary> summaries;
  std::vector<std::vector<double>> latencies;
  std::map<InputsId, std::size_t> places;
  std::map<ShapesKey, std::size_t> by_shapes;
  for (std::size_t position = 0; position < runs.size(); ++position) {
    const Run& run = profile.runs[runs[position]];
    if (!run.inputs) continue;
    const auto [place, is_new] = places.try_emplace(*run.inputs);
    // Several ids may stand for the same shapes.
    if (is_new)
      place->second =
          by_shapes.try_emplace(KeyOf(profile.inputs[*run.inputs]), summaries.size()).first->second;
    if (place->second == summaries.size()) {
      summaries.push_back({profile.inputs[*run.inputs]});
      latencies.emplace_back();
    }
    summaries[place->second].positions.push_back(position);
    latencies[place->second].push_back(static_cast<double>(run.duration.count()));
  }
  for (std::size_t i = 0; i < summaries.size(); ++i)
    summaries[i].wall = Summarize(std::move(latencies[i]));
  return summaries;
}

std::string InputsText(const Model& model, const std::vector<InputsSummary>& summaries) {
  if (summaries.empty()) return std::string(PropertyOf(model.properties, "inputs"));
  std::vector<Input> common = summaries.front().tensors;
  for (const InputsSummary& summary : summaries) KeepCommonShapes(common, summary.tensors);
  std::vector<std::string> parts;
  parts.reserve(common.size() + 1);
  for (const auto& [name, type] : common)
    parts.push_back(name + "=" + (type.shape ? ShapeText(*type.shape) : "?"));
  if (summaries.size() > 1) parts.push_back("(" + Count(summaries.size(), "set") + " of shapes)");
  return Join(parts, " ");
}

}  // namespace opline
