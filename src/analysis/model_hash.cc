#include "analysis/model_hash.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <set>

#include "base/strings.h"

namespace opline {

std::string ModelHash(const Profile& profile, ModelId model) {
  const Graph& graph = profile.models[model].graph;
  std::multiset<std::string> parts;
  for (const Node& layer : graph.nodes) {
    std::string part = layer.name + " " + layer.type;
    for (const TensorId id : layer.inputs) {
      const TensorType& type = graph.tensors[id].type;
      if (graph.tensors[id].is_initializer)
        part += " " + type.data_type + ShapeText(type.shape.value_or(Shape()));
    }
    parts.insert(std::move(part));
  }
  for (const Step& step : profile.steps) {
    if (graph.nodes.empty() && step.model == model && !parts.contains(step.name))
      parts.insert(step.name);
  }
  const std::string text = Join(parts, "\n");
  return fmt::format("m{:016x}", XXH3_64bits(text.data(), text.size()));
}

}  // namespace opline
