#include "graph/dataflow.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <string>
#include <utility>

#include "base/strings.h"
#include "base/text_map.h"
#include "graph/operators.h"

namespace opline::link {
namespace {

bool IsPure(const Node& node) {
  return node.bodies.empty() && !node.type.starts_with("Random") &&
         !node.type.starts_with("RANDOM") &&
         !IsOneOf(node.type, {"Multinomial", "Bernoulli", "VAR_HANDLE", "HASHTABLE"});
}

// Numbers values by what they are made from. Twins have the same latest input, and most tensors are
// that of only one node, which is therefore not looked up until a second comes.
class Twins {
 public:
  explicit Twins(IdVector<TensorId, TensorId>& twin) : twin_(twin), readers_(twin.size()) {}

  // Every tensor comes before the first node.
  void Add(TensorId id, const Tensor& tensor) {
    twin_[id] = id;
    if (!tensor.values || !tensor.type.shape) return;
    twin_[id] =
        FirstWith(fmt::format("{} {} {}", tensor.type.data_type, ShapeText(*tensor.type.shape),
                              fmt::join(*tensor.values, ",")),
                  id);
  }

  void Add(const Node& node) {
    if (!IsPure(node) || node.type == "Constant") return;
    if (IsNoOp(node.type) && node.Output(0) != kNoTensor) {
      twin_[node.Output(0)] = twin_[node.Input(0)];
      return;
    }
    for (const Attribute& attribute : node.attributes) {
      if (std::holds_alternative<std::monostate>(attribute.value)) return;
    }
    TensorId latest = kNoTensor;
    for (const TensorId input : node.inputs) latest = std::max(latest, twin_[input]);
    Readers& readers = readers_[latest];
    if (readers.first == nullptr) {
      readers.first = &node;
      for (const TensorId output : node.outputs) twin_[output] = output;
      return;
    }
    if (!std::exchange(readers.has_several, true)) Number(*readers.first);
    Number(node);
  }

 private:
  // The nodes whose latest input is one tensor.
  struct Readers {
    const Node* first = nullptr;
    bool has_several = false;
  };

  void Number(const Node& node) {
    std::string key = fmt::format("{}:{}(", node.domain, node.type);
    for (const TensorId input : node.inputs) key += Key(input) + ",";
    for (const Attribute& attribute : node.attributes) {
      key += attribute.name + "=";
      key += std::visit([&](const auto& value) { return Key(value); }, attribute.value) + ";";
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const TensorId output = node.outputs[i];
      if (output != kNoTensor) twin_[output] = FirstWith(key + std::to_string(i), output);
    }
  }

  TensorId FirstWith(const std::string& key, TensorId id) {
    auto* kept = static_cast<char*>(keys_.allocate(key.size(), 1));
    return first_.Insert({kept, key.copy(kept, key.size())}, id);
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
  IdVector<TensorId, Readers> readers_;
  std::pmr::monotonic_buffer_resource keys_;
  TextMap<TensorId> first_;
};

}  // namespace

Dataflow::Dataflow(const Graph& graph)
    : order(graph.TopologicalOrder()),
      producer(graph.tensors.size()),
      consumers(graph.tensors.size()),
      nature(graph.tensors.size(), Nature::kVariable),
      twin(graph.tensors.size()),
      reaches_output(graph.nodes.size(), false) {
  if (graph.subgraphs.size() > 1) std::erase_if(order, [&](NodeId id) { return graph.IsCall(id); });
  Twins twins(twin);
  for (const TensorId id : graph.tensors.ids()) {
    const Tensor& tensor = graph.tensors[id];
    producer[id] = tensor.producer;
    if (id == kNoTensor || tensor.is_initializer) nature[id] = Nature::kConstant;
    twins.Add(id, tensor);
  }
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    Nature result = IsPure(node) ? Nature::kConstant : Nature::kVariable;
    for (const TensorId input : node.inputs) {
      result = std::max(result, nature[input]);
      if (input != kNoTensor && (consumers[input].empty() || consumers[input].back() != id)) {
        consumers[input].push_back(id);
      }
    }
    if (IsOneOf(node.type, {"Shape", "Size", "SHAPE", "ShapeOf"}))
      result = std::min(result, Nature::kShape);
    for (const TensorId output : node.outputs) {
      if (output != kNoTensor) nature[output] = result;
    }
    twins.Add(node);
  }

  const auto needed = [&](TensorId id) {
    if (producer[id]) reaches_output[*producer[id]] = true;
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
