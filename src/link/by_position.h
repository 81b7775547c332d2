#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "graph/dataflow.h"
#include "link/linker.h"

// For a runtime whose own layers say only where in the file their operators are.
namespace opline::link {

// The step that each node of the file ran in.
using Owners = IdVector<NodeId, std::optional<StepId>>;

// The file's node with the layer's subgraph and index.
std::optional<NodeId> NodeAtPositionOf(const Graph& file, const Node& layer);

// False unless both sizes are known.
bool DifferInSize(const Tensor& a, const Tensor& b);

// Whether it gives the same in every run. One without outputs is there for what it changes.
bool IsFoldable(const Node& layer, const Dataflow& flow);

struct Placement {
  std::vector<NodeId> nodes;
  bool must_be_found = true;  // Otherwise the runtime may have added the layer.
};
// Replaces each step's own layers by the nodes that `place` finds for them. It fails, and moves
// none, if one that must be found is not: the file is then another model's.
Result<Owners> MoveStepsToFile(
    const ModelSteps& subject, const Graph& file,
    const std::function<Placement(Step& step, const Node& layer)>& place);

inline constexpr std::string_view kNeighbourMayHoldTime =
    "an unmapped row or a neighbour's may hold the time";

// Makes the file the model's graph, and lists its nodes without an owner, but for those in the
// subgraphs that are `inlined` elsewhere. `advice` ends the warning about untraced layers. A run
// starts in `entry`.
void AdoptFile(Model& model, Graph file, const Dataflow& flow, const Owners& owners,
               const IdVector<SubgraphId, bool>& inlined,
               std::string_view advice = kNeighbourMayHoldTime, SubgraphId entry = kMainGraph,
               const std::set<NodeId>& needing_no_step = {});

}  // namespace opline::link
