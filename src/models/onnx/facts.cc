#include "models/onnx/facts.h"

#include "base/strings.h"
#include "graph/arithmetic.h"

namespace opline::onnx {

void DeclareFacts(Graph& graph) {
  graph.is_known_by_layer_names = true;
  for (Node& layer : graph.nodes) {
    const bool is_standard = IsOneOf(layer.domain, {"", "ai.onnx", "com.microsoft"});
    if (is_standard && !layer.domain.empty())
      layer.facts.arithmetic = StandardArithmetic(graph, layer);
    // Only the step's own operator tells: the runtime may fuse a float layer with its conversions.
    layer.facts.has_integer_weights = false;
    // These keep their trees, labels and weights in attributes.
    if (layer.domain == "ai.onnx.ml" || layer.type == "TfIdfVectorizer") continue;
    for (Attribute& attribute : layer.attributes) {
      attribute.is_setting =
          !attribute.name.starts_with("value") &&
          (std::holds_alternative<std::int64_t>(attribute.value) ||
           (is_standard && std::holds_alternative<std::vector<std::int64_t>>(attribute.value)));
    }
  }
}

}  // namespace opline::onnx
