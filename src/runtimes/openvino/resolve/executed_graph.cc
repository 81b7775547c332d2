#include "runtimes/openvino/resolve/executed_graph.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "link/by_position.h"
#include "link/layer_order.h"
#include "link/source.h"
#include "models/ir/format.h"
#include "runtimes/openvino/abi/names.h"
#include "runtimes/openvino/resolve/claims.h"
#include "runtimes/openvino/resolve/file_shapes.h"
#include "runtimes/openvino/resolve/step_nodes.h"

namespace opline::openvino {
namespace {

void DescribeStep(const Graph& executed, const Node& node, Step& step) {
  step.name = node.name;
  step.type = node.type;
  step.precision = ir::DataTypeNamed(node.Get<std::string>("runtimePrecision", ""));
  // As in "jit_avx512_f32", it ends in a type.
  const std::string kernel = node.Get<std::string>("primitiveType", "");
  step.kernel = kernel.substr(0, kernel.rfind('_'));
  if (IsOneOf(step.kernel, {"undef", "unknown"})) step.kernel.clear();
  if (step.kind != StepKind::kInserted || node.inputs.empty()) return;
  step.inputs = {executed.tensors[node.Input(0)].type};
  step.outputs = {executed.tensors[node.Output(0)].type};
}

bool IsOtherModel(const Graph& file, const Graph& executed, const NodeClaims& claims) {
  std::ptrdiff_t votes = 0;
  for (const NodeId id : executed.nodes.ids()) {
    const Node& node = executed.nodes[id];
    if (!IsOneOf(node.type, {"Convolution", "FullyConnected"})) continue;
    // Its weights have the same size whatever the inputs are.
    const auto fits = [&](NodeId layer) {
      const Node& own = file.nodes[layer];
      const auto has_size = [&](TensorId one) {
        return !link::DifferInSize(file.tensors[one], executed.tensors[node.Input(1)]);
      };
      return link::KindOf(own.type) < OperatorKind::kPooling &&
             (node.type != "Convolution" || std::ranges::any_of(own.inputs, has_size));
    };
    votes += std::ranges::any_of(claims[id].layers, fits) ? 1 : -1;
  }
  return votes < 0;
}

// `owned` are the layers that some node of OpenVINO's stands for, whether or not it has to run.
void ListRemoved(Model& model, const IdVector<NodeId, bool>& ran,
                 const IdVector<NodeId, bool>& owned, bool is_delegated) {
  const Graph& file = model.graph;
  const link::Dataflow flow(file);
  if (!is_delegated) {
    for (const NodeId id : file.nodes.ids()) {
      // A body's time is that of its loop or branch.
      if (file.nodes[id].subgraph == kMainGraph) model.removed.push_back({id, "untraced"});
    }
  }
  std::erase_if(model.removed, [&](const RemovedLayer& one) { return ran[one.layer]; });
  std::erase_if(model.warnings, [](auto& text) { return Contains(text, "could not be traced"); });
  std::size_t untraced = 0;
  for (auto& [id, reason] : model.removed) {
    if (!IsOneOf(reason, {"untraced", "not run"}) || file.nodes[id].subgraph != kMainGraph)
      continue;
    reason = link::WhyInNoStep(file, flow, id, false);
    if (reason == "untraced" && (owned[id] || NeedsNoWork(file.nodes[id])))
      reason = "optimized out";
    untraced += reason == "untraced" ? 1 : 0;
  }
  if (untraced > 0) {
    model.warnings.push_back(fmt::format("{} could not be traced to any step; {}",
                                         Count(untraced, "layer"), link::kNeighbourMayHoldTime));
  }
}

}  // namespace

Status TakeFile(const link::ModelSteps& subject, Graph file) {
  subject.model.graph = std::move(file);
  return {};
}

void LinkByExecutedGraphs(const link::ModelSteps& subject, std::span<const Graph> executed) {
  Model& model = subject.model;
  const bool is_delegated = model.runtime != "openvino";
  if (is_delegated) model.backends[kDelegatedBackend] = {BackendClass::kCpu};
  const std::vector<std::vector<StepNode>> nodes = FindStepNodes(subject, executed);
  std::vector<NodeClaims> all_claims;
  for (const Graph& graph : executed) all_claims.push_back(ClaimLayers(model.graph, graph));
  if (!is_delegated && !model.graph.nodes.empty() &&
      IsOtherModel(model.graph, executed.front(), all_claims.front())) {
    model.warnings.emplace_back(
        "the model file was ignored, as it lacks most of the convolutions and matmuls that "
        "OpenVINO ran");
    all_claims.front() = ClaimLayers(model.graph = {}, executed.front());
    executed = executed.first(1);
  }
  IdVector<NodeId, bool> ran(model.graph.nodes.size(), false), owned = ran;
  std::vector<SeenResult> results;
  for (std::size_t i = 0; i < executed.size(); ++i) {
    const NodeClaims& claims = all_claims[i];
    for (const link::Claim& claim : claims) {
      for (const NodeId layer : claim.layers)
        owned[layer] = owned[layer] || claim.kind == StepKind::kLayer;
    }
    for (const auto& [id, node, link] : nodes[i]) {
      Step& step = subject.profile.steps[id];
      step.kind = claims[node].kind;
      step.link = std::max(claims[node].link, link);
      step.layers = claims[node].layers;
      DescribeStep(executed[i], executed[i].nodes[node], step);
      link::OrderLayers(model.graph, step);
      if (step.kind != StepKind::kLayer) continue;
      // That ending is OpenVINO's, and would make a block of each numbered convolution.
      if (std::string_view name = model.graph.nodes[step.layers.front()].name;
          RemoveSuffix(name, "/WithoutBiases") && !Contains(name, "/"))
        step.module = name;
      for (const NodeId layer : step.layers) ran[layer] = true;
      if (link::IsProduct(step.type))
        results.push_back(
            {step.layers.front(), executed[i].tensors[executed[i].nodes[node].Output(0)]});
    }
  }
  if (model.graph.nodes.empty()) return;
  if (!is_delegated) SettleShapes(subject, results);
  const auto is_lost = [&](StepId id) {
    return subject.profile.steps[id].name.starts_with(kPositionMark);
  };
  if (std::ranges::any_of(subject.steps, is_lost)) owned = ran;
  if (!subject.steps.empty()) ListRemoved(model, ran, owned, is_delegated);
}

}  // namespace opline::openvino
