#include "runtimes/pytorch/import/operator_steps.h"

#include <map>

#include "runtimes/pytorch/import/calls.h"

namespace opline::pytorch {
namespace {

class StepMaker {
 public:
  StepMaker(const Events& events, ModelId model, Profile& profile)
      : events_(events), model_(model), profile_(profile) {}

  // `path` is as "Block_0/Linear_1", and `module` is its number.
  StepId StepOf(std::uint32_t call, std::uint32_t module, const std::string& path) {
    const auto [entry, is_new] = steps_.try_emplace({call, module});
    if (is_new) entry->second = AddStep(TracedCall::Unpack(events_.calls[call]), path);
    return entry->second;
  }

 private:
  StepId AddStep(TracedCall call, const std::string& path) {
    Step step{.model = model_, .name = call.type, .type = call.type, .module = path};
    if (call.has_shapes || !events_.modules.empty()) {
      step.kind = StepKind::kLayer;
      step.layers = {LayerOf(call, path)};
    }
    step.inputs = std::move(call.inputs);
    step.outputs = std::move(call.outputs);
    return profile_.steps.Add(std::move(step));
  }

  NodeId LayerOf(const TracedCall& call, const std::string& path) {
    std::string_view bare = call.type;
    RemovePrefix(bare, "aten::");
    std::string name = path.empty() ? call.type : path + "/" + std::string(bare);
    for (const TensorType& input : call.inputs) {
      if (events_.modules.empty()) name += " " + ShapeText(input.shape.value_or(Shape()));
    }
    const auto [entry, is_new] = layers_.try_emplace(name);
    if (!is_new) return entry->second;
    Graph& graph = profile_.models[model_].graph;
    const auto id = static_cast<NodeId>(graph.nodes.size());
    Node layer{.name = name, .type = call.type, .index = static_cast<std::uint32_t>(id)};
    layer.facts.module = path;
    // A module's name is its class and a number.
    const std::string innermost = path.substr(path.rfind('/') + 1);
    layer.facts.module_class = innermost.substr(0, innermost.rfind('_'));
    for (const TensorType& type : call.inputs)
      layer.inputs.push_back(graph.tensors.Add({.type = type}));
    for (const TensorType& type : call.outputs)
      layer.outputs.push_back(graph.tensors.Add({.type = type, .producer = id}));
    graph.subgraphs[kMainGraph].nodes.push_back(graph.nodes.Add(std::move(layer)));
    return entry->second = id;
  }

  const Events& events_;
  ModelId model_;
  Profile& profile_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, StepId> steps_;
  std::map<std::string, NodeId> layers_;
};

}  // namespace

void MakeOperatorSteps(Events& events, ModelId model, Profile& profile) {
  StepMaker maker(events, model, profile);
  SortOutermostFirst(events.modules);
  trace_events::Interner paths;
  std::vector<Span> open;  // With their paths.
  const std::uint32_t no_path = paths.Of("");
  auto module = events.modules.begin();
  for (Span& op : events.operators) {
    for (; module != events.modules.end() &&
           std::tie(module->thread, module->begin) <= std::tie(op.thread, op.begin);
         ++module) {
      while (!open.empty() && !Encloses(open.back(), *module)) open.pop_back();
      if (open.size() == kDeepest) continue;
      const std::string outer = open.empty() ? "" : paths[open.back().what] + "/";
      open.push_back({module->begin, module->end, module->thread,
                      paths.Of(outer + events.names[module->what])});
    }
    while (!open.empty() && (open.back().thread != op.thread || open.back().end <= op.begin))
      open.pop_back();
    // An operator can call modules itself, as a checkpoint does.
    const auto around = std::find_if(open.rbegin(), open.rend(),
                                     [&](const Span& one) { return Encloses(one, op); });
    const std::uint32_t path = around == open.rend() ? no_path : around->what;
    op.what = static_cast<std::uint32_t>(maker.StepOf(op.what, path, paths[path]));
  }
}

}  // namespace opline::pytorch
