#include "runtimes/tensorrt/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/strings.h"
#include "graph/operators.h"
#include "kit/import/averages.h"
#include "runtimes/tensorrt/import/files.h"

namespace opline::tensorrt {
namespace {

// The step that a copy or a reshape was added for, if the name is of one.
std::optional<std::string> ServedBy(const std::string& name) {
  static const RE2 pattern(
      R"((?s)Reformatting CopyNode for \w+ Tensor \d+ to (.*)|(.*) (?:in|out)put reformatter \d+|)"
      R"((?:copied_)?(?:reshape|squeeze|unsqueeze_node)_(?:before|after)_([^+]*)|.* copy|Reformatting .*)",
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

void AddLayers(const LayerInfo& info, AveragesBuilder& builder, Step& step) {
  for (const std::string& source : info.sources.empty() ? SourcesInName(step.name) : info.sources)
    step.layers.push_back(builder.AddLayer(source, TypeInName(source)));
  if (step.layers.empty()) return;
  step.kind = StepKind::kLayer;
  step.link = info.sources.empty() ? Link::kInferred : Link::kExact;
  Graph& graph = builder.model().graph;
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

bool IsTrtexecProfile(std::string_view first_bytes) {
  static const RE2 sign(
      R"re(^\s*\[\s*\{\s*"count"\s*:\s*\d|^\s*\[[^\]]*"timeMs"\s*:|^\s*\{\s*"(Layers|Bindings)"\s*:\s*\[|=== Profile \(\d+ iterations \) ===)re",
      RE2::Latin1);
  return RE2::PartialMatch(first_bytes, sign);
}

Result<Profile> ReadTrtexecProfile(ByteStream& input, ByteStream* layer_info) {
  OPLINE_LET(timings, ReadTimings(input));
  if (timings.steps.empty() || timings.runs == 0)
    return Error{"it has no layers' times, or no count of runs",
                 "run trtexec with --exportProfile=FILE, and copy all of that"};
  Result<std::map<std::string, LayerInfo>> infos =
      layer_info != nullptr ? ReadLayerInfo(*layer_info) : std::map<std::string, LayerInfo>();
  if (!infos) return Error{"in its --layer-info, " + infos.error().what, infos.error().hint};

  Profile profile;
  if (timings.cut_off) profile.NoteLoss("the file is cut off: the layers after that are missing");
  AveragesBuilder builder(
      profile,
      {.runtime = "TensorRT", .properties = {{"timer", "built-in profiler, on the device"}}},
      {timings.runs});
  std::map<std::string, StepId> by_name;
  std::size_t described = 0;
  for (const Timing& timing : timings.steps) {
    described += infos->count(timing.name);
    const LayerInfo info = infos->contains(timing.name) ? infos->at(timing.name) : LayerInfo();
    Step step{.name = timing.name,
              .type = info.type,
              .backend = "TensorRT",
              .names_its_row = true,
              .calls = timings.runs,
              .median = timing.median};
    if (ServedBy(timing.name)) {
      step.kind = StepKind::kInserted;
      step.type = Contains(timing.name, "squeeze") || timing.name.starts_with("reshape")
                      ? "Reshape"
                      : "Reformat";
    } else {
      AddLayers(info, builder, step);
    }
    OPLINE_LET(id, builder.AddStep(std::move(step), timing.total));
    by_name[timing.name] = id;
  }
  for (Step& step : profile.steps) {
    const auto served = step.kind == StepKind::kInserted
                            ? by_name.find(ServedBy(step.name).value_or(""))
                            : by_name.end();
    if (served != by_name.end() && profile.steps[served->second].kind == StepKind::kLayer)
      step.layers = profile.steps[served->second].layers;
  }
  if (layer_info != nullptr && 2 * described < timings.steps.size())
    return Error{fmt::format("its --layer-info has only {} of its {}", described,
                             Count(timings.steps.size(), "step")),
                 "export both from one engine"};
  if (layer_info != nullptr && described < timings.steps.size())
    profile.warnings.push_back(Count(timings.steps.size() - described, "step") +
                               " not in the layer information, which may be another engine's");
  return profile;
}

}  // namespace opline::tensorrt
