#include "graph/layer_costs.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline {
namespace {

using link::Nature;

// Their result can be their input under another name.
bool IsView(std::string_view type) {
  return IsOneOf(link::CommonType(type),
                 {"Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"});
}

bool ReadsPart(const Node& layer, std::size_t input) {
  const std::string_view type = link::CommonType(layer.type);
  return input == 0 && (type.starts_with("Gather") || type == "Slice");
}

}  // namespace

LayerCosts::LayerCosts(const Graph& graph)
    : graph_(graph), flow_(graph), is_output_(graph.tensors.size(), false) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    if (subgraph.is_call) continue;
    for (const TensorId output : subgraph.outputs) is_output_[output] = true;
  }
}

// A layer that was described without tensors has none to go by.
bool LayerCosts::IsBookkeeping(NodeId layer) const {
  const Node& node = graph_.nodes[layer];
  if (graph_.IsCall(layer) || node.type == "Constant") return true;
  return !node.inputs.empty() && node.Output(0) != kNoTensor &&
         flow_.nature[node.Output(0)] != Nature::kVariable;
}

// Shapes are seen once, and those in a Loop's body can grow with each round.
bool LayerCosts::MayChangeShape(NodeId layer) const {
  while (const auto parent = graph_.subgraphs[graph_.nodes[layer].subgraph].parent) {
    layer = *parent;
    if (!graph_.IsCall(layer) && !IsOneOf(graph_.nodes[layer].type, {"If", "Scan"})) return true;
  }
  return false;
}

std::optional<Arithmetic> LayerCosts::ArithmeticOf(NodeId layer) const {
  return MayChangeShape(layer) ? std::nullopt : graph_.nodes[layer].facts.arithmetic;
}

// Weights are counted as the file stores them, before any slicing, tiling or transposing.
std::optional<double> LayerCosts::ParametersOf(std::span<const NodeId> layers) const {
  if (graph_.subgraphs[kMainGraph].inputs.empty()) return std::nullopt;  // Nothing marks weights.
  std::vector<NodeId> readers;
  std::copy_if(layers.begin(), layers.end(), std::back_inserter(readers),
               [&](NodeId id) { return !IsBookkeeping(id); });
  std::set<TensorId> seen = {kNoTensor};
  double total = 0;
  // Every layer may hang on one long chain of constants, and each would walk all of it.
  constexpr std::size_t kMostFoldedPerLayer = 128;
  for (std::size_t allowance = kMostFoldedPerLayer * layers.size(); !readers.empty(); --allowance) {
    if (allowance == 0) return std::nullopt;
    const Node& node = graph_.nodes[readers.back()];
    readers.pop_back();
    if (node.type == "MatMulNBits") {
      if (seen.insert(node.Input(1)).second)
        total += static_cast<double>(node.Get<std::int64_t>("K", 0)) *
                 static_cast<double>(node.Get<std::int64_t>("N", 0));
      continue;
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Tensor& input = graph_.tensors[node.inputs[i]];
      if (flow_.nature[node.inputs[i]] == Nature::kVariable || !node.facts.MayBeParameter(i) ||
          IsOneOf(input.type.data_type, {"int64", "bool"}) || !seen.insert(node.inputs[i]).second)
        continue;
      if (input.producer && graph_.nodes[*input.producer].type != "Constant") {
        readers.push_back(*input.producer);
        continue;
      }
      const auto count = input.type.shape ? ElementCount(*input.type.shape) : std::nullopt;
      if (!count) return std::nullopt;
      if (!input.type.shape->empty()) total += static_cast<double>(*count);
    }
  }
  return total;
}

std::optional<double> LayerCosts::BytesRead(const Node& layer, std::size_t input) const {
  const TensorType& type = graph_.tensors[layer.inputs[input]].type;
  if (ReadsPart(layer, input))
    return BytesOf({type.data_type, graph_.tensors[layer.Output(0)].type.shape});
  const bool is_argument = flow_.nature[layer.inputs[input]] != Nature::kVariable &&
                           (type.data_type == "int64" || type.data_type.empty());
  if (flow_.nature[layer.inputs[input]] == Nature::kShape || is_argument)
    return BytesOf(type).value_or(0);
  return BytesOf(type);
}

std::optional<Traffic> LayerCosts::TrafficOf(std::span<const NodeId> fused,
                                             bool in_integers) const {
  const std::set<NodeId> members(fused.begin(), fused.end());
  const auto moves_nothing = [&](NodeId id) {
    return IsView(graph_.nodes[id].type) || IsOneOf(graph_.nodes[id].type, {"Shape", "Size"}) ||
           graph_.IsCall(id);
  };
  if (std::all_of(fused.begin(), fused.end(), moves_nothing)) return Traffic();
  const auto is_outside = [&](NodeId id) { return !members.contains(id); };
  Traffic traffic;
  std::set<TensorId> counted = {kNoTensor};
  for (const NodeId id : fused) {
    const Node& layer = graph_.nodes[id];
    if (graph_.IsCall(id) || IsOneOf(layer.type, {"Shape", "Size"})) continue;
    if (MayChangeShape(id) || !layer.bodies.empty() || layer.inputs.empty()) return std::nullopt;
    if (layer.facts.has_unknown_traffic) return std::nullopt;
    for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
      const TensorId input = layer.inputs[i];
      const std::optional<NodeId> producer = graph_.tensors[input].producer;
      if (producer && members.contains(*producer)) continue;
      if (!ReadsPart(layer, i) && !counted.insert(input).second) continue;
      const bool is_stored =
          in_integers && producer && graph_.nodes[*producer].type == "DequantizeLinear";
      const std::optional<double> bytes =
          is_stored ? BytesRead(graph_.nodes[*producer], 0) : BytesRead(layer, i);
      if (!bytes) return std::nullopt;
      (flow_.nature[input] == Nature::kConstant ? traffic.weights : traffic.activations) += *bytes;
    }
    for (const TensorId output : layer.outputs) {
      const std::vector<NodeId>& readers = flow_.consumers[output];
      // A dequantized tensor is shared in the file, but each of its readers has it fused.
      const bool is_inner = id != fused.front() &&
                            (IsBookkeeping(id) || layer.type == "DequantizeLinear") &&
                            !std::all_of(readers.begin(), readers.end(), is_outside);
      const bool leaves = is_output_[output] ||
                          std::any_of(readers.begin(), readers.end(), is_outside) ||
                          (readers.empty() && output == layer.Output(0));
      if (output == kNoTensor || is_inner || !leaves) continue;
      const std::optional<double> bytes = BytesOf(graph_.tensors[output].type);
      if (!bytes) return std::nullopt;
      traffic.activations += *bytes;
    }
  }
  return traffic;
}

}  // namespace opline
