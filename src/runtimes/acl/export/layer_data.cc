#include "runtimes/acl/export/layer_data.h"

#include <fmt/format.h>

#include "base/strings.h"

namespace opline::acl {
namespace {

using Numbers = std::vector<std::int64_t>;

// The library lists the fastest axis first.
std::string Reversed(const Numbers& numbers) {
  return fmt::format("[{}]", fmt::join(numbers.rbegin(), numbers.rend(), ","));
}

void AddOnnxConvolution(const Node& layer, std::map<std::string, std::string>& data) {
  data["data_layout"] = "NCHW";
  data["stride"] = Reversed(layer.Get<Numbers>("strides", {1, 1}));
  data["dilation"] = Reversed(layer.Get<Numbers>("dilations", {1, 1}));
  // Top, left, bottom, right; and here left, top, bottom, right.
  const auto pads = layer.Get<Numbers>("pads", {0, 0, 0, 0});
  if (pads.size() == 4 && !layer.Get<std::string>("auto_pad", "").starts_with("SAME"))
    data["pad"] = fmt::format("[{},{},{},{}]", pads[1], pads[0], pads[2], pads[3]);
}

}  // namespace

std::map<std::string, std::string> LayerData(const Graph& graph, const Node& layer) {
  std::map<std::string, std::string> data;
  const auto add_shape = [&](const std::string& key, TensorId id) {
    const std::optional<Shape>& shape = graph.tensors[id].type.shape;
    if (shape && ElementCount(*shape)) data[key] = Reversed(*shape);
  };
  const bool is_convolution =
      IsOneOf(layer.type, {"Conv", "Conv2D", "Convolution", "DepthwiseConvolution"});
  for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
    const bool is_parameter = is_convolution && (i == 1 || i == 2);
    add_shape(
        is_parameter ? (i == 1 ? "weights_shape" : "bias_shape") : fmt::format("input_shape{}", i),
        layer.inputs[i]);
  }
  add_shape("output_shape0", layer.Output(0));
  if (!layer.type.empty()) data["type"] = layer.type;
  const Tensor& weights = graph.tensors[layer.Input(1)];
  if (is_convolution && weights.type.shape)
    data["bias_enabled"] = layer.Input(2) != kNoTensor ? "1" : "0";
  // A layer that was described through the SDK has its attributes as text, under names of its own.
  const auto is_text = [](const Attribute& one) {
    return std::holds_alternative<std::string>(one.value) && one.name != "auto_pad";
  };
  if (layer.type == "Conv" && weights.type.shape && weights.type.shape->size() == 4 &&
      std::none_of(layer.attributes.begin(), layer.attributes.end(), is_text))
    AddOnnxConvolution(layer, data);
  for (const Attribute& attribute : layer.attributes) {
    if (is_text(attribute)) data[attribute.name] = std::get<std::string>(attribute.value);
  }
  return data;
}

}  // namespace opline::acl
