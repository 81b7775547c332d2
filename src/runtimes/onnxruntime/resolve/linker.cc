#include "runtimes/onnxruntime/resolve/linker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "graph/operators.h"
#include "link/claims.h"
#include "link/layer_order.h"
#include "link/removed.h"
#include "link/source.h"
#include "models/onnx/declared_shapes.h"
#include "models/onnx/varying_shapes.h"
#include "runtimes/onnxruntime/resolve/by_names.h"
#include "runtimes/onnxruntime/resolve/derived_names.h"
#include "runtimes/onnxruntime/resolve/seen_shapes.h"
#include "runtimes/onnxruntime/resolve/step_nodes.h"

namespace opline::onnxruntime {
namespace {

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

// The file's graph becomes the model's, with the shapes of the runs that count.
void Adopt(const link::ModelSteps& subject, Graph file) {
  subject.model.graph = std::move(file);
  subject.inputs.ApplyTo(subject.model.graph);
  subject.model.shapes_for = subject.inputs.common;
}

void CompleteShapes(Graph& graph) { onnx::DeclaredShapes(graph).Complete(graph); }

class DataflowLinker {
 public:
  explicit DataflowLinker(const link::ModelSteps& subject)
      : profile_(subject.profile),
        model_(subject.model),
        steps_(subject.steps),
        inputs_(subject.inputs) {}

  void Run(const Graph& executed) {
    const DerivedNames names(model_.graph, executed);
    const link::GraphPair graphs(model_.graph, executed, names);
    const link::Pairing pairing = link::PairGraphs(graphs);
    const link::Claims claims = link::ClaimLayers(graphs, pairing);
    const auto nodes = FindStepNodes(profile_, steps_, graphs, pairing);
    SeenShapes shapes(model_.graph, executed, pairing);
    for (const auto& [id, found] : nodes)
      shapes.Witness(executed.nodes[found.node], profile_.steps[id]);
    // Runs that say what they were given are a program's, which feeds them what it likes.
    const IdVector<TensorId, bool> varying =
        onnx::FindVaryingShapes(executed, inputs_.common.has_value(), shapes.witnessed());
    IdVector<NodeId, bool> ran(model_.graph.nodes.size(), false);
    IdVector<NodeId, bool> holds_strays(model_.graph.nodes.size(), false);
    bool has_forgotten = false;
    std::size_t unknown = 0;
    std::size_t left_to_parent = 0;
    for (const StepId id : steps_) {
      Step& step = profile_.steps[id];
      const auto found = nodes.find(id);
      const Node* node = found == nodes.end() ? nullptr : &executed.nodes[found->second.node];
      if (node != nullptr) {
        const link::Claim& claim = claims.nodes[found->second.node];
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
        if (node == nullptr || link::IsProduct(node->type)) {
          holds_strays[step.layers.front()] = true;
          ++left_to_parent;
        }
      } else if (node == nullptr) {
        ++unknown;
      }
      link::OrderLayers(model_.graph, step);
      if (node != nullptr) {
        const bool is_stale = !inputs_.Match(profile_, step);
        const auto forget = [&](TensorId tensor) {
          has_forgotten = has_forgotten || is_stale || varying[tensor];
          return is_stale || varying[tensor];
        };
        ForgetShapes(node->inputs, step.inputs, forget);
        ForgetShapes(node->outputs, step.outputs, forget);
        shapes.AddStep(*node, step);
      }
      if (step.kind != StepKind::kLayer) continue;
      for (const NodeId layer : step.layers) ran[layer] = true;
    }
    if (has_forgotten) TranslateShapesOfRuns(executed, nodes, shapes, varying);
    model_.removed = link::ListRemoved(graphs, claims, ran, holds_strays);
    std::move(shapes).Finish();
    Warn(unknown, left_to_parent);
  }

 private:
  // Where one set of shapes does not hold for all runs, each run's own are needed.
  void TranslateShapesOfRuns(const Graph& executed,
                             const std::unordered_map<StepId, StepNode>& nodes,
                             const SeenShapes& shapes, const IdVector<TensorId, bool>& varying) {
    for (RunShapes& run : profile_.shapes) {
      if (run.steps.empty() || &profile_.models[profile_.steps[run.steps[0].step].model] != &model_)
        continue;
      for (const RunShapes::OfStep& one : run.steps) {
        if (const auto found = nodes.find(one.step); found != nodes.end())
          shapes.Translate(executed.nodes[found->second.node], one, profile_.steps[one.step],
                           varying, run.tensors);
      }
    }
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
    const auto untraced = [](const RemovedLayer& layer) { return layer.reason == link::kUntraced; };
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
  const std::vector<StepId>& steps_;
  const link::RunInputs& inputs_;
};

}  // namespace

Status LinkFromOwnLayers(const link::ModelSteps& subject, Graph file) {
  if (link::LinkToSource(subject, std::move(file))) CompleteShapes(subject.model.graph);
  return {};
}

Status LinkFromStepNames(const link::ModelSteps& subject, Graph file) {
  Adopt(subject, std::move(file));
  Model& model = subject.model;
  if (model.graph.nodes.empty()) return {};
  LinkByNames(subject.profile, model.graph, subject.steps);
  bool any_linked = false;
  for (const StepId id : subject.steps) {
    link::OrderLayers(model.graph, subject.profile.steps[id]);
    any_linked = any_linked || subject.profile.steps[id].kind == StepKind::kLayer;
  }
  CompleteShapes(model.graph);
  if (subject.steps.empty()) return {};
  model.warnings.emplace_back(
      !any_linked
          ? "no step bears the name of a layer of this model"
          : "without --optimized-model, what each step fused is inferred from names and "
            "neighbours: a row may stand for more layers than it lists, and may lack its cost");
  return {};
}

Status LinkFromExecutedGraph(const link::ModelSteps& subject, Graph file, const Graph& executed) {
  if (!KeepsSignature(file, executed)) {
    return Error{"the optimized model has other inputs or outputs than the model",
                 "pass the file that the profiled InferenceSession saved from this very model"};
  }
  Adopt(subject, std::move(file));
  DataflowLinker(subject).Run(executed);
  return {};
}

}  // namespace opline::onnxruntime
