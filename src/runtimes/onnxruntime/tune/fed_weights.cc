#include "runtimes/onnxruntime/tune/fed_weights.h"

#include <algorithm>

#include "base/strings.h"
#include "graph/dataflow.h"
#include "graph/operators.h"

namespace opline::onnxruntime {
namespace {

class WeightFinder {
 public:
  explicit WeightFinder(const Graph& graph) : graph_(graph), flow_(graph) {}

  bool IsWeight(TensorId id, int depth = 0) const {
    constexpr int kLongestPreparation = 8;
    const std::vector<NodeId>& consumers = flow_.consumers[id];
    return depth < kLongestPreparation && !consumers.empty() &&
           std::all_of(consumers.begin(), consumers.end(), [&](NodeId consumer) {
             const Node& node = graph_.nodes[consumer];
             const bool only_prepares = link::IsLayout(node.type) ||
                                        link::IsQuantization(node.type) || node.type == "Identity";
             if (only_prepares && node.Input(0) == id) return IsWeight(node.Output(0), depth + 1);
             // Factors that are multiplied into a weight are weights too.
             return only_prepares || TakesAsParameter(node, id) ||
                    (link::IsProduct(node.type) && IsParameterOfProducts(node.Output(0)));
           });
  }

 private:
  bool IsParameterOfProducts(TensorId id) const {
    const std::vector<NodeId>& consumers = flow_.consumers[id];
    return !consumers.empty() && std::all_of(consumers.begin(), consumers.end(), [&](NodeId one) {
      return link::IsProduct(graph_.nodes[one].type) && graph_.nodes[one].Input(0) != id;
    });
  }

  bool TakesAsParameter(const Node& node, TensorId id) const {
    if (node.type == "Gather") return node.Input(0) == id;
    // Their later inputs are lengths and states.
    if (IsOneOf(node.type, {"LSTM", "GRU", "RNN"}))
      return node.Input(1) == id || node.Input(2) == id || node.Input(3) == id;
    if (link::IsProduct(node.type) || Contains(node.type, "Conv") ||
        node.type.ends_with("Normalization") || node.type == "PRelu")
      return node.Input(0) != id;
    // A bias or a scale has one value for each channel. A state or a mask has a batch too.
    const Shape shape = graph_.tensors[id].type.shape.value_or(Shape());
    return IsOneOf(node.type, {"Add", "Mul"}) && !shape.empty() && shape.front() > 1 &&
           ElementCount(shape) == shape.front();
  }

  const Graph& graph_;
  link::Dataflow flow_;
};

}  // namespace

std::set<std::string> WeightsAmongInputs(const Graph& graph) {
  std::set<std::string> names;
  if (!graph.inputs_override_initializers) return names;
  const WeightFinder finder(graph);
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
    const Tensor& tensor = graph.tensors[id];
    // A single value is likely an option, such as a threshold.
    if (tensor.is_initializer && ElementCount(tensor.type.shape.value_or(Shape())) > 1 &&
        finder.IsWeight(id))
      names.insert(tensor.name);
  }
  return names;
}

}  // namespace opline::onnxruntime
