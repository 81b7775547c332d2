#include <fmt/core.h>

#include "models/pt2/operators.h"
#include "models/pte/reader.h"
#include "runtimes/executorch/resolve/facts.h"
#include "runtimes/executorch/resolve/instructions.h"
#include "runtimes/executorch/resolve/linkers.h"

namespace opline::executorch {
namespace {

using LayersByInstruction = std::map<std::int64_t, std::vector<NodeId>>;

LayersByInstruction LayersOf(const Graph& program, SubgraphId method) {
  LayersByInstruction layers;
  for (const NodeId id : program.subgraphs[method].nodes) {
    if (const auto instruction = InstructionOf(program.nodes[id]))
      layers[*instruction].push_back(id);
  }
  return layers;
}

// The first instruction that is something else in the method.
std::optional<std::int64_t> FindMisfit(const Graph& program, const LayersByInstruction& layers,
                                       const Instructions& instructions, const Profile& profile) {
  for (const auto& [number, instruction] : instructions) {
    const auto found = layers.find(number);
    if (found == layers.end() || !instruction.call) return number;
    const Node& layer = program.nodes[found->second.front()];
    const std::string& type = profile.steps[*instruction.call].type;
    if (instruction.is_delegate != (layer.Find<std::string>(pte::kDelegate) != nullptr) ||
        (!instruction.is_delegate && type != "operator" &&
         pt2::BareName(type) != pt2::BareName(layer.type)) ||
        !HasSameProducts(program, found->second, instruction, profile))
      return number;
  }
  return std::nullopt;
}

void LinkInstructions(const Graph& program, const LayersByInstruction& layers,
                      const Instructions& instructions, Profile& profile) {
  for (const auto& [number, instruction] : instructions) {
    const auto found = layers.find(number);
    if (found == layers.end() || !instruction.call) continue;
    if (instruction.is_delegate) {
      LinkPartition(program, found->second, instruction, profile);
    } else {
      profile.steps[*instruction.call].kind = StepKind::kLayer;
      profile.steps[*instruction.call].layers = found->second;
    }
  }
}

}  // namespace

bool HasLayersOfProgram(const Model& model) {
  return !model.graph.nodes.empty() && InstructionOf(model.graph.nodes[NodeId()]);
}

void FindLayers(Profile& profile, Model& model, std::span<const StepId> steps) {
  DeclareOperators(model.graph);
  const auto has_layers = [&](StepId id) { return !profile.steps[id].layers.empty(); };
  if (!HasLayersOfProgram(model) || std::ranges::any_of(steps, has_layers)) return;
  LinkInstructions(model.graph, LayersOf(model.graph, kMainGraph), InstructionsOf(profile, steps),
                   profile);
}

Status LinkToProgram(const link::ModelSteps& subject, Graph file) {
  DeclareOperators(file);
  const Instructions instructions = InstructionsOf(subject.profile, subject.steps);
  std::optional<std::int64_t> first_misfit;
  for (const SubgraphId method : MethodsFor(subject.model, file)) {
    const LayersByInstruction layers = LayersOf(file, method);
    const auto misfit = FindMisfit(file, layers, instructions, subject.profile);
    if (!first_misfit) first_misfit = misfit;
    if (misfit) continue;
    // A recording's own layers are of the very file that ran.
    if (HasLayersOfProgram(subject.model)) return {};
    Unlink(subject);
    LinkInstructions(file, layers, instructions, subject.profile);
    Adopt(subject, std::move(file), method);
    return {};
  }
  return Error{first_misfit ? fmt::format("instruction {} of the profile is another in the .pte",
                                          *first_misfit)
                            : "the .pte lacks the method that was profiled",
               "give --model the very file that was profiled"};
}

}  // namespace opline::executorch
