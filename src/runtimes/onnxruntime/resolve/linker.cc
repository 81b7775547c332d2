#include "runtimes/onnxruntime/resolve/linker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "graph/operators.h"
#include "link/claims.h"
#include "link/removed.h"
#include "link/source.h"
#include "models/onnx/shapes.h"
#include "models/onnx/varying_shapes.h"
#include "runtimes/litert/resolve/linker.h"
#include "runtimes/llama/resolve/layers.h"
#include "runtimes/onnxruntime/resolve/by_names.h"
#include "runtimes/onnxruntime/resolve/seen_shapes.h"
#include "runtimes/onnxruntime/resolve/step_nodes.h"

namespace opline::link {
namespace {

// Adds the function calls that the layers lie in. Those never rank first, as they do no work.
void OrderLayers(const Graph& graph, Step& step) {
  std::vector<NodeId>& layers = step.layers;
  if (layers.empty()) return;
  const auto before = [&](NodeId a, NodeId b) { return graph.Before(a, b); };
  std::sort(layers.begin(), layers.end(), before);
  const NodeId main = *std::min_element(layers.begin(), layers.end(), [&](NodeId a, NodeId b) {
    return Priority(graph.nodes[a].type) < Priority(graph.nodes[b].type);
  });
  std::set<NodeId, decltype(before)> others(layers.begin(), layers.end(), before);
  for (NodeId id : layers) {
    while (const auto parent = graph.subgraphs[graph.nodes[id].subgraph].parent) {
      if (graph.IsCall(*parent)) others.insert(*parent);
      id = *parent;
    }
  }
  others.erase(main);
  layers = {main};
  if (step.kind == StepKind::kLayer) layers.insert(layers.end(), others.begin(), others.end());
}

std::set<std::string_view> Names(const Graph& graph, const std::vector<TensorId>& tensors) {
  std::set<std::string_view> names;
  for (const TensorId id : tensors) {
    if (!graph.tensors[id].is_initializer) names.insert(graph.tensors[id].name);
  }
  return names;
}

// The optimized graph of an old model can list more: weights that were folded stay as inputs.
bool KeepsSignature(const Graph& original, const Graph& executed) {
  const auto kept = [&](std::vector<TensorId> Subgraph::*side) {
    std::set<std::string_view> missing = Names(original, original.subgraphs[kMainGraph].*side);
    for (const TensorId id : executed.subgraphs[kMainGraph].*side) {
      missing.erase(executed.tensors[id].name);
    }
    return missing.empty();
  };
  return kept(&Subgraph::inputs) && kept(&Subgraph::outputs);
}

// A step shows the shapes of one run, which need not be those of the runs that count.
void ForgetShapes(std::vector<TensorId> tensors, std::vector<TensorType>& seen,
                  const auto& forget) {
  std::erase(tensors, kNoTensor);
  const bool forgets_any = std::any_of(tensors.begin(), tensors.end(), forget);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (tensors.size() == seen.size() ? forget(tensors[i]) : forgets_any) seen[i].shape.reset();
  }
}

class ModelLinker {
 public:
  ModelLinker(Profile& profile, Model& model, std::vector<StepId> steps, const RunInputs& inputs)
      : profile_(profile), model_(model), steps_(std::move(steps)), inputs_(inputs) {}

  Status Link() {
    if (!model_.links_given) {
      inputs_.ApplyTo(model_.graph);
      model_.shapes_for = inputs_.common;
    }
    if (model_.links_given) {
      if (model_.source && model_.source->format == "tflite")
        OPLINE_TRY(LinkToTfLite(profile_, model_, steps_));
      if (model_.source) LinkToSource(profile_, model_, steps_);
      if (PropertyOf(model_.properties, "graph") == "ggml")
        SettleGgmlLayers(profile_, model_.graph, steps_);
      for (const StepId id : steps_) OrderLayers(model_.graph, profile_.steps[id]);
    } else if (model_.graph.nodes.empty() && !model_.executed) {
      return {};
    } else if (!model_.executed) {
      LinkWithoutExecutedGraph();
    } else if (KeepsSignature(model_.graph, *model_.executed)) {
      LinkByDataflow(*model_.executed);
    } else {
      return Error{"the optimized model has other inputs or outputs than the model",
                   "pass the file that the profiled InferenceSession saved from this very model"};
    }
    return {};
  }

 private:
  void LinkWithoutExecutedGraph() {
    LinkByNames(profile_, model_.graph, steps_);
    bool any_linked = false;
    for (const StepId id : steps_) {
      OrderLayers(model_.graph, profile_.steps[id]);
      any_linked = any_linked || profile_.steps[id].kind == StepKind::kLayer;
    }
    onnx::InferTypes(model_.graph);
    if (steps_.empty()) return;
    model_.warnings.emplace_back(
        !any_linked ? "no step bears the name of a layer of this model"
                    : "without --optimized-model, what each step fused is inferred from names and "
                      "neighbours: a row may stand for more layers than it lists");
  }

  void LinkByDataflow(const Graph& executed) {
    const GraphPair graphs(model_.graph, executed);
    const Pairing pairing = PairGraphs(graphs);
    const Claims claims = ClaimLayers(graphs, pairing);
    const auto nodes = FindStepNodes(profile_, steps_, graphs, pairing);
    SeenShapes shapes(model_.graph, executed, pairing);
    // Runs that say what they were given are a program's, which feeds them what it likes.
    const IdVector<TensorId, bool> varying =
        FindVaryingShapes(executed, inputs_.common.has_value());
    IdVector<NodeId, bool> ran(model_.graph.nodes.size(), false);
    IdVector<NodeId, bool> holds_strays(model_.graph.nodes.size(), false);
    std::size_t unknown = 0;
    std::size_t left_to_parent = 0;
    for (const StepId id : steps_) {
      Step& step = profile_.steps[id];
      const auto found = nodes.find(id);
      const Node* node = found == nodes.end() ? nullptr : &executed.nodes[found->second.node];
      if (node != nullptr) {
        const Claim& claim = claims.nodes[found->second.node];
        step.kind = claim.kind;
        step.link = std::max(claim.link, found->second.link);
        step.layers = claim.layers;
        if (step.type.empty()) step.type = node->type;
      }
      if (step.kind == StepKind::kUnmapped && step.parent &&
          profile_.steps[*step.parent].kind == StepKind::kLayer) {
        step.kind = StepKind::kLayer;
        step.layers = {profile_.steps[*step.parent].layers.front()};
        // Scaffolding that the runtime built around a body is simply that layer's own work.
        if (node == nullptr || IsProduct(node->type)) {
          holds_strays[step.layers.front()] = true;
          ++left_to_parent;
        }
      } else if (node == nullptr) {
        ++unknown;
      }
      OrderLayers(model_.graph, step);
      if (node != nullptr) {
        const bool is_stale = !inputs_.Match(profile_, step);
        const auto forget = [&](TensorId tensor) { return is_stale || varying[tensor]; };
        ForgetShapes(node->inputs, step.inputs, forget);
        ForgetShapes(node->outputs, step.outputs, forget);
        shapes.AddStep(*node, step);
      }
      if (step.kind != StepKind::kLayer) continue;
      for (const NodeId layer : step.layers) ran[layer] = true;
    }
    model_.removed = ListRemoved(graphs, claims, ran, holds_strays);
    onnx::InferTypes(model_.graph);
    Warn(unknown, left_to_parent);
  }

  void Warn(std::size_t unknown, std::size_t left_to_parent) {
    if (unknown > 0) {
      model_.warnings.push_back(fmt::format(
          "the optimized graph lacks {}: it must come from the InferenceSession that was profiled, "
          "as generated names change with every load",
          Count(unknown, "step")));
    }
    if (left_to_parent > 0) {
      model_.warnings.push_back(fmt::format(
          "{} inside control flow could not be told apart, and went to the row of the If or Loop",
          Count(left_to_parent, "step")));
    }
    const auto untraced = [](const RemovedLayer& layer) { return layer.reason == kUntraced; };
    const auto& removed = model_.removed;
    if (const auto count = std::count_if(removed.begin(), removed.end(), untraced); count > 0) {
      const NodeId first = std::find_if(removed.begin(), removed.end(), untraced)->layer;
      model_.warnings.push_back(fmt::format(
          "{} could not be traced to any step, such as '{}'; a neighbour's row may hold "
          "the time",
          Count(count, "layer"), model_.graph.DisplayName(first)));
    }
  }

  Profile& profile_;
  Model& model_;
  std::vector<StepId> steps_;
  const RunInputs& inputs_;
};

}  // namespace

Status LinkSteps(Profile& profile, std::optional<std::size_t> warmup) {
  IdVector<ModelId, std::vector<StepId>> steps(profile.models.size());
  for (const StepId id : profile.steps.ids()) {
    if (!profile.steps[id].stand_in) steps[profile.steps[id].model].push_back(id);
  }
  const IdVector<ModelId, RunInputs> inputs = GatherRunInputs(profile, warmup);
  for (const ModelId id : profile.models.ids()) {
    std::stable_sort(steps[id].begin(), steps[id].end(), [&](StepId a, StepId b) {
      return profile.steps[a].order < profile.steps[b].order;
    });
    OPLINE_TRY(ModelLinker(profile, profile.models[id], std::move(steps[id]), inputs[id]).Link());
  }
  return {};
}

}  // namespace opline::link
