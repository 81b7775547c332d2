#include "graph/layer_costs.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "graph/accesses.h"
#include "graph/arithmetic.h"
#include "graph/operators.h"

namespace opline {
namespace {

using link::Nature;

// Their result can be their input under another name.
bool IsViewType(std::string_view type) {
  return IsOneOf(link::CommonType(type), {"Dropout", "ExpandDims", "Flatten", "Identity", "Reshape",
                                          "Squeeze", "Unsqueeze"});
}

bool ReadsOnlyShape(std::string_view type) {
  return IsOneOf(link::CommonType(type), {"Shape", "Size", "RANK"});
}

std::optional<double> BytesOfPart(const TensorType& type, double elements) {
  const std::optional<double> each = BytesOf({type.data_type, Shape()});
  return each && elements >= 0 && std::isfinite(elements) ? std::optional(*each * elements)
                                                          : std::nullopt;
}

// Sizes and axes that the model computes from constants often have no known type. Weights that have
// none are another matter.
bool IsSmallArgument(const Node& layer, const Tensor& input) {
  constexpr std::int64_t kLongestArgument = 16;
  if (input.type.data_type == "int64") return true;
  if (!input.type.data_type.empty() || !input.producer) return false;
  const auto count = input.type.shape ? ElementCount(*input.type.shape) : std::nullopt;
  using enum OperatorKind;
  return count ? *count <= kLongestArgument
               : layer.facts.kind == kLayout || layer.facts.kind == kReduction ||
                     layer.facts.kind == kOther;
}

}  // namespace

LayerCosts::LayerCosts(const Graph& graph)
    : graph_(graph), flow_(graph), is_output_(graph.tensors.size(), false) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    if (subgraph.is_call) continue;
    for (const TensorId output : subgraph.outputs) is_output_[output] = true;
  }
}

std::optional<double> LayerCosts::WeightBytes() const {
  std::optional<double> sum;
  for (const TensorId id : graph_.tensors.ids()) {
    const Tensor& tensor = graph_.tensors[id];
    const bool is_weight = tensor.is_initializer ||
                           (tensor.producer && graph_.nodes[*tensor.producer].type == "Constant");
    if (!is_weight || flow_.consumers[id].empty()) continue;
    const std::optional<double> bytes = BytesOf(tensor.type);
    if (!bytes && tensor.is_initializer) return std::nullopt;
    sum = sum.value_or(0) + bytes.value_or(0);
  }
  return sum;
}

bool LayerCosts::IsView(NodeId layer) const { return IsViewType(graph_.nodes[layer].type); }

// A layer that was described without tensors has none to go by.
bool LayerCosts::IsBookkeeping(NodeId layer) const {
  const Node& node = graph_.nodes[layer];
  if (graph_.IsCall(layer) || node.type == "Constant") return true;
  return !node.inputs.empty() && node.Output(0) != kNoTensor &&
         flow_.nature[node.Output(0)] != Nature::kVariable;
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
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Tensor& input = graph_.tensors[node.inputs[i]];
      if (flow_.nature[node.inputs[i]] == Nature::kVariable || !node.facts.MayBeParameter(i) ||
          IsOneOf(input.type.data_type, {"int64", "bool"}) || !seen.insert(node.inputs[i]).second)
        continue;
      const double count = WeightsIn(graph_, node, i);
      const Node* producer = input.producer ? &graph_.nodes[*input.producer] : nullptr;
      if (producer != nullptr && producer->type != "Constant") {
        // Only their reader knows how weights are packed. A tied table is a view of such weights.
        const bool is_packed = count > LayerSizes(graph_, node).In(i) && IsViewType(producer->type);
        if (!is_packed) readers.push_back(*input.producer);
        if (!is_packed || !seen.insert(producer->Input(0)).second) continue;
      }
      if (std::isnan(count)) return std::nullopt;
      if (input.type.shape != Shape()) total += count;
    }
  }
  return total;
}

std::optional<double> LayerCosts::BytesRead(const Node& layer, std::size_t input) const {
  const Tensor& tensor = graph_.tensors[layer.Input(input)];
  if (const std::optional<double> part = ElementsRead(graph_, layer, input))
    return BytesOfPart(tensor.type, *part);
  const Nature nature = flow_.nature[layer.Input(input)];
  if (nature == Nature::kShape || (nature == Nature::kConstant && IsSmallArgument(layer, tensor)))
    return BytesOf(tensor.type).value_or(0);
  return BytesOf(tensor.type);
}

// A conversion that is fused with a lookup need only convert the rows that are looked up.
double LayerCosts::ShareNeeded(const Node& layer, const std::set<NodeId>& members) const {
  if (!IsOneOf(link::CommonType(layer.type), {"DequantizeLinear", "Cast", "Identity"})) return 1;
  const TensorId result = layer.Output(0);
  double needed = 0;
  const auto add = [&](NodeId id) {
    const Node& reader = graph_.nodes[id];
    for (std::size_t i = 0; members.contains(id) && i < reader.inputs.size(); ++i) {
      if (reader.inputs[i] == result) needed += ElementsRead(graph_, reader, i).value_or(INFINITY);
    }
  };
  // Either list may be as long as the model.
  if (const auto& readers = flow_.consumers[result]; readers.size() < members.size()) {
    std::ranges::for_each(readers, add);
  } else {
    std::ranges::for_each(members, add);
  }
  const double share = needed / LayerSizes(graph_, layer).Out();
  return share > 0 && share < 1 ? share : 1;
}

bool LayerCosts::Leaves(TensorId output, NodeId maker, std::span<const NodeId> fused,
                        const std::set<NodeId>& members) const {
  if (output == kNoTensor) return false;
  const Node& layer = graph_.nodes[maker];
  const std::vector<NodeId>& readers = flow_.consumers[output];
  const auto is_outside = [&](NodeId id) { return !members.contains(id); };
  // A dequantized tensor is shared in the file, but each of its readers has it fused.
  const bool is_inner = maker != fused.front() &&
                        (IsBookkeeping(maker) || layer.type == "DequantizeLinear") &&
                        !std::ranges::all_of(readers, is_outside);
  return !is_inner && (is_output_[output] || std::ranges::any_of(readers, is_outside) ||
                       (readers.empty() && output == layer.Output(0)));
}

LayerCosts::Edge LayerCosts::EdgeOf(std::span<const NodeId> fused) const {
  const std::set<NodeId> members(fused.begin(), fused.end());
  std::set<TensorId> seen = {kNoTensor};
  Edge edge;
  for (const NodeId id : fused) {
    if (graph_.IsCall(id) && id != fused.front()) continue;
    for (const TensorId input : graph_.nodes[id].inputs) {
      const std::optional<NodeId> producer = graph_.tensors[input].producer;
      if ((!producer || !members.contains(*producer)) && seen.insert(input).second)
        edge.read.push_back(input);
    }
    for (const TensorId output : graph_.nodes[id].outputs) {
      if (Leaves(output, id, fused, members)) edge.written.push_back(output);
    }
  }
  return edge;
}

std::optional<Traffic> LayerCosts::TrafficOf(std::span<const NodeId> fused,
                                             bool in_integers) const {
  const std::set<NodeId> members(fused.begin(), fused.end());
  const auto moves_nothing = [&](NodeId id) {
    return IsViewType(graph_.nodes[id].type) || ReadsOnlyShape(graph_.nodes[id].type) ||
           graph_.IsCall(id);
  };
  if (std::all_of(fused.begin(), fused.end(), moves_nothing)) return Traffic();
  Traffic traffic;
  std::set<TensorId> counted;
  for (const NodeId id : fused) {
    const Node& layer = graph_.nodes[id];
    if (graph_.IsCall(id) || ReadsOnlyShape(layer.type)) continue;
    if (!layer.bodies.empty() || layer.inputs.empty()) return std::nullopt;
    if (layer.facts.has_unknown_traffic) return std::nullopt;
    for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
      const TensorId input = layer.inputs[i];
      const std::optional<NodeId> producer = graph_.tensors[input].producer;
      if (input == kNoTensor || (producer && members.contains(*producer))) continue;
      if (!ElementsRead(graph_, layer, i) && !counted.insert(input).second) continue;
      const bool is_stored =
          in_integers && producer && graph_.nodes[*producer].type == "DequantizeLinear";
      const Node& reader = is_stored ? graph_.nodes[*producer] : layer;
      const std::optional<double> bytes = BytesRead(reader, is_stored ? 0 : i);
      if (!bytes) return std::nullopt;
      (flow_.nature[input] == Nature::kConstant ? traffic.weights : traffic.activations) +=
          std::ceil(*bytes * ShareNeeded(reader, members));
    }
    for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
      const TensorId output = layer.outputs[i];
      if (!Leaves(output, id, fused, members)) continue;
      const TensorType& type = graph_.tensors[output].type;
      const std::optional<double> part = ElementsWritten(graph_, layer, i);
      const std::optional<double> bytes = part ? BytesOfPart(type, *part) : BytesOf(type);
      if (!bytes) return std::nullopt;
      traffic.activations += *bytes;
    }
  }
  return traffic;
}

}  // namespace opline
