#include "graph/dataflow.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <unordered_map>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline::link {
namespace {

bool IsPure(const Node& node) {
  return node.bodies.empty() && !node.type.starts_with("Random") &&
         !node.type.starts_with("RANDOM") &&
         !IsOneOf(node.type, {"Multinomial", "Bernoulli", "VAR_HANDLE", "HASHTABLE"});
}

// Numbers values by what they are made from.
class Twins {
 public:
  Twins(const Graph& graph, IdVector<TensorId, TensorId>& twin) : twin_(twin) {
    for (const TensorId id : graph.tensors.ids()) {
      const Tensor& tensor = graph.tensors[id];
      twin_[id] = id;
      if (!tensor.values || !tensor.type.shape) continue;
      Number(id, fmt::format("{} {} {}", tensor.type.data_type, ShapeText(*tensor.type.shape),
                             fmt::join(*tensor.values, ",")));
    }
  }

  void Add(const Node& node) {
    if (!IsPure(node) || node.type == "Constant") return;
    if (IsNoOp(node.type) && node.Output(0) != kNoTensor) {
      twin_[node.Output(0)] = twin_[node.Input(0)];
      return;
    }
    std::string key = fmt::format("{}:{}(", node.domain, node.type);
    for (const TensorId input : node.inputs) key += Key(input) + ",";
    for (const Attribute& attribute : node.attributes) {
      if (std::holds_alternative<std::monostate>(attribute.value)) return;
      key += attribute.name + "=";
      key += std::visit([&](const auto& value) { return Key(value); }, attribute.value) + ";";
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoTensor) Number(node.outputs[i], key + std::to_string(i));
    }
  }

 private:
  void Number(TensorId id, const std::string& key) {
    twin_[id] = first_.try_emplace(key, id).first->second;
  }

  std::string Key(TensorId id) const { return Key(static_cast<std::uint32_t>(twin_[id])); }
  static std::string Key(std::monostate) { return ""; }
  template <typename T>
  static std::string Key(const std::vector<T>& list) {
    return fmt::format("{}", fmt::join(list, ","));
  }
  template <typename T>
  static std::string Key(const T& value) {
    return fmt::to_string(value);
  }

  IdVector<TensorId, TensorId>& twin_;
  std::unordered_map<std::string, TensorId> first_;
};

}  // namespace

Dataflow::Dataflow(const Graph& graph)
    : order(graph.TopologicalOrder()),
      consumers(graph.tensors.size()),
      nature(graph.tensors.size(), Nature::kVariable),
      twin(graph.tensors.size()),
      reaches_output(graph.nodes.size(), false) {
  std::erase_if(order, [&](NodeId id) { return graph.IsCall(id); });
  for (const TensorId id : graph.tensors.ids()) {
    if (id == kNoTensor || graph.tensors[id].is_initializer) nature[id] = Nature::kConstant;
  }
  Twins twins(graph, twin);
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    Nature result = IsPure(node) ? Nature::kConstant : Nature::kVariable;
    for (const TensorId input : node.inputs) {
      result = std::max(result, nature[input]);
      if (input != kNoTensor && (consumers[input].empty() || consumers[input].back() != id)) {
        consumers[input].push_back(id);
      }
    }
    if (IsOneOf(node.type, {"Shape", "Size", "SHAPE"})) result = std::min(result, Nature::kShape);
    for (const TensorId output : node.outputs) {
      if (output != kNoTensor) nature[output] = result;
    }
    twins.Add(node);
  }

  const auto needed = [&](TensorId id) {
    if (const auto producer = graph.tensors[id].producer) reaches_output[*producer] = true;
  };
  for (const Subgraph& subgraph : graph.subgraphs) {
    if (!subgraph.is_call) std::for_each(subgraph.outputs.begin(), subgraph.outputs.end(), needed);
  }
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    const std::vector<TensorId>& inputs = graph.nodes[*id].inputs;
    if (reaches_output[*id]) std::for_each(inputs.begin(), inputs.end(), needed);
  }
}

}  // namespace opline::link
