#include "runtimes/acl/import/layer_data.h"

#include <algorithm>

#include "base/strings.h"

namespace opline::acl {
namespace {

// "[3,224,224]" or "[3x224x224]", with the fastest axis first.
std::optional<Shape> ReadShape(std::string_view text) {
  if (!RemovePrefix(text, "[") || !RemoveSuffix(text, "]")) return std::nullopt;
  Shape shape;
  if (text.empty()) return shape;
  for (const std::string_view extent : Split(text, ",x"))
    shape.push_back(ParseNumber<std::int64_t>(extent).value_or(kUnknownExtent));
  std::reverse(shape.begin(), shape.end());
  return shape;
}

std::optional<std::uint8_t> PositionOfInput(std::string_view key) {
  if (key == "weights_shape") return 1;
  if (key == "bias_shape") return 2;
  return RemovePrefix(key, "input_shape") ? ParseNumber<std::uint8_t>(key) : std::nullopt;
}

}  // namespace

NodeId AddLayer(const std::string& name, const json::Value& data, Graph& graph) {
  const NodeId id =
      graph.nodes.Add({.name = name, .index = static_cast<std::uint32_t>(graph.nodes.size())});
  graph.subgraphs[kMainGraph].nodes.push_back(id);
  if (!data.IsObject()) return id;
  Node& node = graph.nodes[id];
  for (const auto& member : data.GetObject()) {
    const std::string_view key = json::Text(member.name);
    const std::string_view value = json::Text(member.value);
    if (const std::optional<std::uint8_t> position = PositionOfInput(key)) {
      node.inputs.resize(std::max<std::size_t>(node.inputs.size(), *position + 1), kNoTensor);
      node.inputs[*position] = graph.tensors.Add({.type = {"", ReadShape(value)}});
    } else if (key == "output_shape0") {
      node.outputs = {graph.tensors.Add({.type = {"", ReadShape(value)}, .producer = id})};
    } else if (key == "type") {
      node.type = value;
    } else {
      node.attributes.push_back({std::string(key), std::string(value)});
    }
  }
  // The library writes no type, but only convolutions have these keys.
  if (node.type.empty() && json::Member(data, "weights_shape").IsString())
    node.type = json::Member(data, "convolution_method").IsString() ? "Convolution"
                                                                    : "DepthwiseConvolution";
  return id;
}

}  // namespace opline::acl
