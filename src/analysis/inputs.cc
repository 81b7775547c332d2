#include "analysis/inputs.h"

#include <algorithm>
#include <map>

#include "analysis/distribution.h"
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
  std::vector<InputsSummary> summaries;
  std::vector<Distribution> latencies;
  const auto store = std::make_shared<SpillList<std::uint32_t>::Store>();
  IdMap<std::uint64_t, std::size_t> by_id;
  std::map<ShapesKey, std::size_t> by_shapes;
  const auto summary_for = [&](const std::vector<Input>& inputs) {
    constexpr std::size_t kMostSummaries = 256;
    ShapesKey key = KeyOf(inputs);
    // Several ids may stand for the same shapes.
    if (const auto known = by_shapes.find(key); known != by_shapes.end()) return known->second;
    if (summaries.size() > kMostSummaries) {
      KeepCommonShapes(summaries.back().tensors, inputs);
      ++summaries.back().sets;
      return kMostSummaries;
    }
    summaries.push_back({inputs, SpillList<std::uint32_t>(store)});
    latencies.emplace_back(CanKeepEach(profile, selection.runs.size()));
    return by_shapes[std::move(key)] = summaries.size() - 1;
  };
  for (std::uint32_t position = 0; position < selection.runs.size(); ++position) {
    const Run run = profile.runs[selection.runs[position]];
    if (!run.inputs) continue;
    const std::size_t summary =
        by_id.Get(run.inputs_key(), [&] { return summary_for(profile.InputsOf(run)); });
    summaries[summary].positions.push_back(position);
    latencies[summary].Add(run.latency());
  }
  for (std::size_t i = 0; i < summaries.size(); ++i) summaries[i].wall = latencies[i].Summarize();
  return summaries;
}

std::vector<InputSize> SizesOfInputs(const Profile& profile, const Selection& selection) {
  const Model& model = profile.models[selection.model.value_or(ModelId())];
  std::vector<InputSize> sizes;
  const auto add = [&](std::string_view name, const Shape& shape, double share_of_runs) {
    const std::optional<std::int64_t> elements = ElementCount(shape);
    if (!elements) return;
    const std::string title = "the input '" + std::string(name) + "'";
    auto size = std::ranges::find(sizes, title, &InputSize::name);
    if (size == sizes.end()) size = sizes.insert(size, {title, "elements", 0, shape});
    if (size->shape != shape) size->shape.reset();
    size->mean += static_cast<double>(*elements) * share_of_runs;
  };
  IdMap<std::uint64_t, std::pair<RunId, double>> by_id;
  double runs = 0;
  for (const RunId id : selection.runs) {
    const Run run = profile.runs[id];
    if (run.inputs)
      ++by_id.Get(run.inputs_key(), [&] { return std::pair(id, 0.0); }).second, ++runs;
  }
  for (const auto& [key, alike] : by_id) {
    for (const auto& [name, type] : profile.InputsOf(profile.runs[alike.first])) {
      if (type.shape) add(name, *type.shape, alike.second / runs);
    }
  }
  if (runs > 0) return sizes;
  // A runner states them once, in the manner of InputsText.
  for (const std::string_view input : Split(PropertyOf(model.properties, "inputs"), " ")) {
    const std::size_t sign = input.rfind('=');
    Shape shape;
    for (const std::string_view extent : Split(input.substr(sign + 1), "x"))
      shape.push_back(ParseNumber<std::int64_t>(extent).value_or(kUnknownExtent));
    if (sign != std::string_view::npos) add(input.substr(0, sign), shape, 1);
  }
  return sizes;
}

std::string InputsText(const Model& model, const std::vector<InputsSummary>& summaries) {
  if (summaries.empty()) return std::string(PropertyOf(model.properties, "inputs"));
  std::vector<Input> common = summaries.front().tensors;
  for (const InputsSummary& summary : summaries) KeepCommonShapes(common, summary.tensors);
  std::vector<std::string> parts;
  parts.reserve(common.size() + 1);
  for (const auto& [name, type] : common)
    parts.push_back(name + "=" + (type.shape ? ShapeText(*type.shape) : "?"));
  const std::size_t sets = summaries.size() - 1 + summaries.back().sets;
  if (sets > 1) parts.push_back("(" + Count(sets, "set") + " of shapes)");
  return Join(parts, " ");
}

}  // namespace opline
