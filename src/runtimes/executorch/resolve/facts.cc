#include "runtimes/executorch/resolve/facts.h"

#include <set>

#include "base/strings.h"
#include "models/pt2/operators.h"
#include "runtimes/executorch/abi/names.h"
#include "runtimes/executorch/resolve/instructions.h"

namespace opline::executorch {
namespace {

Work WorkOfLayer(const Graph& graph, const Node& layer) {
  if (layer.outputs.empty()) return {};
  const auto types = [&](const std::vector<TensorId>& ids) {
    std::vector<TensorType> all;
    all.reserve(ids.size());
    for (const TensorId id : ids) all.push_back(graph.tensors[id].type);
    return all;
  };
  return pt2::WorkOf({layer.type, types(layer.inputs), types(layer.outputs), &layer}, graph);
}

std::optional<NodeId> DequantizerOf(const Graph& graph, TensorId tensor) {
  const std::optional<NodeId> producer = graph.tensors[tensor].producer;
  return producer && Contains(graph.nodes[*producer].type, "::dequantize") ? producer
                                                                           : std::nullopt;
}

}  // namespace

void DeclareOperators(Graph& graph) {
  for (Node& layer : graph.nodes) {
    LayerFacts& facts = layer.facts;
    facts.kind = pt2::KindOfOperator(layer.type);
    // An ETDump alone has XNNPACK's names.
    if (facts.kind == OperatorKind::kOther && !Contains(layer.type, "::")) {
      std::string type = layer.type;
      std::erase(type, ' ');
      facts.kind = type == "BatchMatrixMultiply" ? OperatorKind::kMatMul : link::KindOf(type);
    }
    facts.arithmetic = WorkOfLayer(graph, layer).arithmetic;
    facts.has_unknown_traffic = true;  // Its step has that, if it is known.
    if (layer.type == "aten::addmm") facts.weight_input = 2;
  }
}

void DeclareWork(const Graph& graph, std::span<const StepId> steps, Profile& profile) {
  std::set<NodeId> counted;
  for (const StepId id : steps) {
    Step& step = profile.steps[id];
    if (step.kind != StepKind::kLayer || step.layers.empty() ||
        IsOneOf(step.type, {kDelegateCall, kWholePartition}))
      continue;
    const Node& layer = graph.nodes[step.layers.front()];
    const bool is_first = counted.insert(step.layers.front()).second;
    if (step.work || layer.outputs.empty()) continue;
    step.work = is_first ? WorkOfLayer(graph, layer) : Work{Arithmetic(), Traffic()};
    // A delegate reads as integers what the author's graph dequantizes.
    const auto is_dequantized = [&](TensorId input) {
      return DequantizerOf(graph, input).has_value();
    };
    if (step.backend != kKernelBackend && std::ranges::any_of(layer.inputs, is_dequantized))
      step.work->traffic.reset();
  }
}

Status Resolve(const link::ModelSteps& subject) {
  Graph& graph = subject.model.graph;
  DeclareOperators(graph);
  DeclareWork(graph, subject.steps, subject.profile);
  for (const StepId id : subject.steps) {
    const Step& step = subject.profile.steps[id];
    if (step.layers.empty() || step.backend != kXnnpackBackend) continue;
    Node& layer = graph.nodes[step.layers.front()];
    if (IsProduct(layer.facts.kind) && DequantizerOf(graph, layer.Input(layer.facts.weight_input)))
      layer.facts.has_integer_weights = true;
  }
  // The hook's layers, if no file has taken their place.
  if (graph.format.empty() && subject.model.removed.empty())
    Adopt(subject, std::move(graph), kMainGraph);
  return {};
}

}  // namespace opline::executorch
