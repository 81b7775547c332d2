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

NodeId AddNode(std::string name, Graph& graph) {
  return graph.subgraphs[kMainGraph].nodes.emplace_back(graph.nodes.Add(
      {.name = std::move(name), .index = static_cast<std::uint32_t>(graph.nodes.size())}));
}

void ReadData(const json::Value& data, bool multiplies, NodeId id, Graph& graph) {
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
  if (!node.type.empty()) return;
  // The library writes no type, but only convolutions have these keys.
  const std::optional<Shape>& second = graph.tensors[node.Input(1)].type.shape;
  if (json::Member(data, "weights_shape").IsString()) {
    node.type = json::Member(data, "convolution_method").IsString() ? "Convolution"
                                                                    : "DepthwiseConvolution";
  } else if (multiplies && second && second->size() <= 2) {
    node.type = "FullyConnected";
  }
}

// The fused node's inputs after its bias are the normalization's.
void SplitOffNormalization(NodeId first, NodeId second, Graph& graph) {
  constexpr std::size_t kOfConvolution = 3;
  Node &convolution = graph.nodes[first], &normalization = graph.nodes[second];
  normalization.type = "BatchNormalization";
  if (convolution.inputs.size() <= kOfConvolution || convolution.outputs.empty()) return;
  normalization.inputs = {convolution.outputs.front()};
  normalization.inputs.insert(normalization.inputs.end(),
                              convolution.inputs.begin() + kOfConvolution,
                              convolution.inputs.end());
  convolution.inputs.resize(kOfConvolution);
  const TensorType result = graph.tensors[convolution.outputs.front()].type;
  normalization.outputs = {graph.tensors.Add({.type = result, .producer = second})};
}

}  // namespace

std::vector<NodeId> AddLayers(const std::string& name, const json::Value& data, bool multiplies,
                              Graph& graph) {
  const std::size_t plus = name.find('+');
  const bool is_fused = plus != std::string::npos &&
                        (!data.IsObject() || json::Member(data, "input_shape3").IsString());
  const NodeId first = AddNode(is_fused ? name.substr(0, plus) : name, graph);
  if (data.IsObject()) ReadData(data, multiplies, first, graph);
  if (!is_fused) return {first};
  if (graph.nodes[first].type.empty()) graph.nodes[first].facts.kind = OperatorKind::kConvolution;
  const NodeId second = AddNode(name.substr(plus + 1), graph);
  SplitOffNormalization(first, second, graph);
  return {first, second};
}

}  // namespace opline::acl
