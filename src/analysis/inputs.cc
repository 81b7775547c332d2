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
  IdMap<InputsId, std::size_t> by_id;
  std::map<ShapesKey, std::size_t> by_shapes;
  for (std::uint32_t position = 0; position < selection.runs.size(); ++position) {
    const Run& run = profile.runs[selection.runs[position]];
    if (!run.inputs) continue;
    const std::vector<Input>& inputs = profile.inputs[*run.inputs];
    // Several ids may stand for the same shapes.
    const std::size_t summary = by_id.Get(*run.inputs, [&] {
      return by_shapes.try_emplace(KeyOf(inputs), summaries.size()).first->second;
    });
    if (summary == summaries.size()) {
      summaries.push_back({inputs, SpillList<std::uint32_t>(store)});
      latencies.emplace_back(CanKeepEach(profile, selection.runs.size()));
    }
    summaries[summary].positions.push_back(position);
    latencies[summary].Add(run.latency());
  }
  for (std::size_t i = 0; i < summaries.size(); ++i) summaries[i].wall = latencies[i].Summarize();
  return summaries;
}

std::vector<InputSize> SizesOfInputs(const Model& model,
                                     const std::vector<InputsSummary>& summaries) {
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
  double runs = 0;
  for (const InputsSummary& summary : summaries)
    runs += static_cast<double>(summary.positions.size());
  for (const InputsSummary& summary : summaries) {
    for (const auto& [name, type] : summary.tensors) {
      if (type.shape) add(name, *type.shape, static_cast<double>(summary.positions.size()) / runs);
    }
  }
  if (!summaries.empty()) return sizes;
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
  if (summaries.size() > 1) parts.push_back("(" + Count(summaries.size(), "set") + " of shapes)");
  return Join(parts, " ");
}

}  // namespace opline
