#include "runtimes/acl/export/layer_data.h"

#include <fmt/format.h>

#include "graph/standard_facts.h"

namespace opline::acl {
namespace {

using Numbers = std::vector<std::int64_t>;

// The library lists the fastest axis first.
std::string Reversed(const Numbers& numbers) {
  return fmt::format("[{}]", fmt::join(numbers.rbegin(), numbers.rend(), ","));
}

// The library has x before y, and its padding is left, top, bottom, right.
void AddGeometry(const ConvolutionFacts& facts, std::map<std::string, std::string>& data) {
  data["data_layout"] = facts.has_channels_last ? "NHWC" : "NCHW";
  data["stride"] = fmt::format("[{},{}]", facts.stride[1], facts.stride[0]);
  data["dilation"] = fmt::format("[{},{}]", facts.dilation[1], facts.dilation[0]);
  if (!facts.padding) return;
  const auto& [before, after] = *facts.padding;
  data["pad"] = fmt::format("[{},{},{},{}]", before[1], before[0], after[0], after[1]);
}

}  // namespace

std::map<std::string, std::string> LayerData(const Graph& graph, const Node& layer) {
  std::map<std::string, std::string> data;
  const auto add_shape = [&](const std::string& key, TensorId id) {
    const std::optional<Shape>& shape = graph.tensors[id].type.shape;
    if (shape && ElementCount(*shape)) data[key] = Reversed(*shape);
  };
  const ConvolutionFacts* geometry = layer.facts.convolution.get();
  const bool is_convolution = KindOf(layer) == OperatorKind::kConvolution;
  const std::size_t weights = layer.facts.weight_input;
  const std::optional<std::size_t> bias =
      geometry != nullptr ? std::optional<std::size_t>(geometry->bias_input) : weights + 1;
  for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
    std::string key = fmt::format("input_shape{}", i);
    if (is_convolution && i == weights) key = "weights_shape";
    if (is_convolution && i == bias) key = "bias_shape";
    add_shape(key, layer.inputs[i]);
  }
  add_shape("output_shape0", layer.Output(0));
  if (!layer.type.empty()) data["type"] = layer.type;
  if (data.contains("weights_shape"))
    data["bias_enabled"] = bias && layer.Input(*bias) != kNoTensor ? "1" : "0";
  if (geometry != nullptr) AddGeometry(*geometry, data);
  // A layer that was described through the SDK has its attributes as text, under names of its own.
  for (const Attribute& attribute : layer.attributes) {
    const auto* text = std::get_if<std::string>(&attribute.value);
    if (text != nullptr && attribute.name != "auto_pad") data[attribute.name] = *text;
  }
  return data;
}

}  // namespace opline::acl
