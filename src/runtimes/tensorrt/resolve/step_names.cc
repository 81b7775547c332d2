#include "runtimes/tensorrt/resolve/step_names.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline::tensorrt {
namespace {

// The step that a copy or a reshape was added for, if the name is of one. Those with "nvm" and
// "finish" pass tensors to and from the DLA.
std::optional<std::string> ServedBy(const std::string& name) {
  static const RE2 pattern(
      R"((?s)Reformatting CopyNode for \w+ Tensor \d+ to (.*)|(.*) (?:in|out)put reformatter \d+|)"
      R"((?:copied_)?(?:reshape|squeeze|unsqueeze_node)_(?:before|after)_([^+]*)|.* copy|Reformatting .*|)"
      R"(.* (?:to nvm|from nvm|finish))",
      RE2::Latin1);
  std::string first, second, third;
  return RE2::FullMatch(name, pattern, &first, &second, &third)
             ? std::optional(first + second + third)
             : std::nullopt;
}

// From "conv.weight + QuantizeLinear_7 + Conv_9 + PWN(Sigmoid_3, PWN(Mul_4))". Weights and what the
// parser added are no layers. A ForeignNode names only its two ends, which says too little.
std::vector<std::string> SourcesInName(std::string name) {
  static const RE2 marks(R"( \+ | \|\| |PWN\(|, )", RE2::Latin1);
  static const RE2 no_layer(
      R"((?s).*(\.weight|\.bias|\.running_\w+|Unnamed Layer\*.*|_output_\d+)|onnx::.*|ONNXTRT_.*|\d*|(?:copied_|un)?(?:reshape|squeeze)(?:_node)?_(?:before|after)_.*)",
      RE2::Latin1);
  if (name.starts_with('{') || name.starts_with("__myl_")) return {};
  RE2::GlobalReplace(&name, marks, "\n");
  std::vector<std::string> sources;
  for (std::string_view part : Split(name, "\n")) {
    for (auto spare =
             std::count(part.begin(), part.end(), ')') - std::count(part.begin(), part.end(), '(');
         spare > 0; --spare)
      RemoveSuffix(part, ")");
    if (!RE2::FullMatch(part, no_layer)) sources.emplace_back(part);
  }
  return sources;
}

// Exporters name a layer after its type: "Conv_9", "/block/conv/Conv_1", "node_Conv_9".
std::string TypeInName(const std::string& name) {
  static const RE2 pattern(R"((?:.*/|node_)?([A-Z][A-Za-z0-9]*)(?:_\d+)*)", RE2::Latin1);
  std::string type;
  RE2::FullMatch(name, pattern, &type);
  return type;
}

void AddLayers(const LayerInfo& info, Graph& graph, Step& step) {
  for (const std::string& source : info.sources.empty() ? SourcesInName(step.name) : info.sources) {
    const auto index = static_cast<std::uint32_t>(graph.nodes.size());
    step.layers.push_back(
        graph.nodes.Add({.name = source, .type = TypeInName(source), .index = index}));
    graph.subgraphs[kMainGraph].nodes.push_back(step.layers.back());
  }
  if (step.layers.empty()) return;
  step.kind = StepKind::kLayer;
  step.link = info.sources.empty() ? Link::kInferred : Link::kExact;
  if (std::string& type = graph.nodes[step.layers.front()].type; type.empty()) type = info.type;
  const NodeId main =
      *std::min_element(step.layers.begin(), step.layers.end(), [&](NodeId a, NodeId b) {
        return Priority(link::KindOf(graph.nodes[a].type)) <
               Priority(link::KindOf(graph.nodes[b].type));
      });
  graph.nodes[main].attributes = info.attributes;
  for (const Tensor& output : info.outputs)
    graph.nodes[main].outputs.push_back(graph.tensors.Add(output));
}

}  // namespace

void SplitSteps(Profile& profile, Model& model, std::span<const StepId> steps,
                const std::map<std::string, LayerInfo>& infos) {
  std::map<std::string, StepId> by_name;
  for (const StepId id : steps) {
    Step& step = profile.steps[id];
    const LayerInfo info = infos.contains(step.name) ? infos.at(step.name) : LayerInfo();
    by_name[step.name] = id;
    step.names_its_row = true;
    step.type = info.type;
    if (ServedBy(step.name)) {
      step.kind = StepKind::kInserted;
      step.type = Contains(step.name, "squeeze") || step.name.starts_with("reshape") ? "Reshape"
                                                                                     : "Reformat";
    } else {
      AddLayers(info, model.graph, step);
    }
  }
  for (const StepId id : steps) {
    Step& step = profile.steps[id];
    const auto served = step.kind == StepKind::kInserted
                            ? by_name.find(ServedBy(step.name).value_or(""))
                            : by_name.end();
    if (served != by_name.end() && profile.steps[served->second].kind == StepKind::kLayer)
      step.layers = profile.steps[served->second].layers;
  }
}

}  // namespace opline::tensorrt
