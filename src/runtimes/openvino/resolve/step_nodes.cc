#include "runtimes/openvino/resolve/step_nodes.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "graph/dataflow.h"
#include "runtimes/openvino/abi/names.h"

namespace opline::openvino {
namespace {

// Those that may run, in their order. What follows from constants ran when the model was compiled.
std::vector<NodeId> InOrderOfExecution(const Graph& graph) {
  const link::Dataflow flow(graph);
  std::vector<NodeId> nodes;
  IdVector<TensorId, bool> varies(graph.tensors.size(), false);
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs) varies[id] = true;
  for (const NodeId id : flow.order) {
    const Node& node = graph.nodes[id];
    if (!node.inputs.empty() &&
        std::ranges::none_of(node.inputs, [&](TensorId one) -> bool { return varies[one]; }))
      continue;
    nodes.push_back(id);
    for (const TensorId output : node.outputs) varies[output] = true;
  }
  std::ranges::stable_sort(nodes, {}, [&](NodeId id) {
    return ParseNumber<int>(graph.nodes[id].Get<std::string>("execOrder", "")).value_or(0);
  });
  return nodes;
}

// A task is named after the operator that its node was made from, and the graph after the node's
// class. An operator that is not listed may be of any class that is not.
bool MayBe(std::string_view task, std::string_view node) {
  static const std::map<std::string_view, std::string_view> kClasses = [] {
    std::map<std::string_view, std::string_view> classes;
    for (const std::string_view entry : Split(
             "Concat=Concatenation Convert Convolution GroupConvolution=Convolution "
             "ConvolutionBackpropData=Deconvolution GroupConvolutionBackpropData=Deconvolution "
             "FullyConnected Gather Interpolate MatMul MVN AvgPool=Pooling MaxPool=Pooling Reduce "
             "Reorder Reshape Squeeze=Reshape Unsqueeze=Reshape ShapeOf Softmax Split "
             "VariadicSplit=Split Slice=StridedSlice SliceScatter=StridedSlice StridedSlice "
             "Subgraph Transpose",
             " "))
      classes[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
    return classes;
  }();
  if (task == node) return true;
  for (const std::string_view family : {"FullyConnected", "Gather", "Reduce"}) {
    if (task.starts_with(family) && node == family) return true;
  }
  if (const auto known = kClasses.find(task); known != kClasses.end()) return known->second == node;
  return std::ranges::none_of(kClasses, [&](const auto& one) { return one.second == node; });
}

// Nodes that work in place are skipped. So a step is a node only if the earliest and the latest way
// to fit the steps' types to the nodes' agree on it.
void AlignByType(const Profile& profile, const std::vector<StepId>& steps, const Graph& graph,
                 std::vector<StepNode>& found) {
  const std::vector<NodeId> nodes = InOrderOfExecution(graph);
  const auto fits = [&](std::size_t step, std::size_t node) {
    return MayBe(profile.steps[steps[step]].type, graph.nodes[nodes[node]].type);
  };
  std::vector<std::size_t> earliest;
  for (std::size_t node = 0; node < nodes.size() && earliest.size() < steps.size(); ++node) {
    if (fits(earliest.size(), node)) earliest.push_back(node);
  }
  if (earliest.size() < steps.size()) return;
  std::size_t node = nodes.size();
  for (std::size_t step = steps.size(); step-- > 0;) {
    while (!fits(step, --node)) {
    }
    if (node == earliest[step]) found.push_back({steps[step], nodes[node], Link::kInferred});
  }
}

// For steps without a type. The graph was read after a run, and has a time for each node that ran.
void AlignByPlace(const std::vector<StepId>& steps, const Graph& graph,
                  std::vector<StepNode>& found) {
  std::vector<NodeId> nodes = InOrderOfExecution(graph);
  std::erase_if(nodes, [&](NodeId id) {
    return graph.nodes[id].Get<std::string>("execTimeMcs", "not_executed") == "not_executed";
  });
  if (nodes.size() != steps.size()) return;
  for (std::size_t i = 0; i < steps.size(); ++i)
    found.push_back({steps[i], nodes[i], Link::kExact});
}

}  // namespace

std::vector<std::vector<StepNode>> FindStepNodes(const link::ModelSteps& subject,
                                                 std::span<const Graph> executed) {
  std::map<std::string_view, std::pair<std::size_t, NodeId>> by_name;
  for (std::size_t i = 0; i < executed.size(); ++i) {
    for (const NodeId id : executed[i].nodes.ids())
      by_name.try_emplace(executed[i].nodes[id].name, i, id);
  }
  std::vector<std::vector<StepNode>> found(executed.size());
  std::vector<std::multimap<std::size_t, StepId>> by_position(executed.size());
  for (const StepId id : subject.steps) {
    const Step& step = subject.profile.steps[id];
    if (const auto node = by_name.find(step.name); step.type.empty() && node != by_name.end()) {
      found[node->second.first].push_back({id, node->second.second, Link::kExact});
    } else if (step.name.starts_with(kPositionMark)) {
      const std::vector<std::string_view> parts = Split(std::string_view(step.name).substr(1), ".");
      const auto graph = ParseNumber<std::size_t>(parts.empty() ? "" : parts.front());
      if (graph && *graph < executed.size())
        by_position[*graph].emplace(ParseNumber<std::size_t>(parts.back()).value_or(0), id);
    }
  }
  for (std::size_t i = 0; i < executed.size(); ++i) {
    std::vector<StepId> steps;
    for (const auto& [position, id] : by_position[i]) steps.push_back(id);
    // Two types in one place show that runs skip different nodes, and then places mean nothing.
    if (steps.empty() || by_position[i].rbegin()->first + 1 != steps.size()) continue;
    if (subject.profile.steps[steps.front()].type.empty()) {
      AlignByPlace(steps, executed[i], found[i]);
    } else {
      AlignByType(subject.profile, steps, executed[i], found[i]);
    }
  }
  return found;
}

}  // namespace opline::openvino
