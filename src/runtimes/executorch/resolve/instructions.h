#pragma once

#include <map>
#include <optional>
#include <vector>

#include "link/by_position.h"

// What the linkers for a .pte and for an ETRecord share.
namespace opline::executorch {

// The steps of one instruction.
struct Instruction {
  bool is_delegate = false;
  std::optional<StepId> call{};
  std::optional<StepId> whole{};  // It holds all of a partition's layers, as none is timed alone.
  std::vector<StepId> operations{};
};
using Instructions = std::map<std::int64_t, Instruction>;

Instructions InstructionsOf(const Profile& profile, std::span<const StepId> steps);

// The instruction that a layer of a .pte is in.
std::optional<std::int64_t> InstructionOf(const Node& layer);

// It follows no convolution or matmul to be folded into, so it becomes a depthwise convolution.
bool IsLoneBatchNorm(const Graph& graph, const Node& layer);

// Whether the layers can account for the convolutions and matmuls that XNNPACK ran, and no more. A
// batch norm may become a convolution.
bool HasSameProducts(const Graph& graph, const std::vector<NodeId>& layers,
                     const Instruction& instruction, const Profile& profile);

// Takes away what an earlier linker gave.
void Unlink(Step& step);
void Unlink(const link::ModelSteps& subject);

// Gives the steps of a delegate's call their layers, which come in order.
void LinkPartition(const Graph& graph, const std::vector<NodeId>& layers,
                   const Instruction& instruction, Profile& profile);

// The methods of a file that the model may be: the one of its name or, without one, any.
std::vector<SubgraphId> MethodsFor(const Model& model, const Graph& file);

// Makes the graph the model's, once the steps have its layers.
void Adopt(const link::ModelSteps& subject, Graph graph, SubgraphId method);

}  // namespace opline::executorch
