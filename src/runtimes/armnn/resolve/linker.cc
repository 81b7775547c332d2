#include "runtimes/armnn/resolve/linker.h"

#include "graph/operators.h"
#include "link/by_position.h"
#include "models/tflite/composites.h"
#include "runtimes/armnn/resolve/layer_names.h"

namespace opline::armnn {

Status LinkToFile(const link::ModelSteps& subject, Graph file) {
  const auto place = [&](Step& /*step*/, const Node& layer) {
    // Some of its layers have no operator behind them.
    const std::vector<NamedOperator> named = OperatorsNamedIn(layer.name);
    link::Placement placement{.must_be_found = !named.empty()};
    for (const NamedOperator& one : named) {
      const std::optional<NodeId> node =
          link::NodeAtPositionOf(file, {.subgraph = SubgraphId{one.subgraph}, .index = one.index});
      // It spells types in its own way, and may make several layers of one operator.
      const bool agrees =
          node && (!link::IsProduct(one.type) || link::IsProduct(file.nodes[*node].type));
      if (!agrees) return link::Placement();
      placement.nodes.push_back(*node);
    }
    return placement;
  };
  OPLINE_LET(owners, link::MoveStepsToFile(subject, file, place));
  const link::Dataflow flow(file);
  const IdVector<SubgraphId, bool> inlined = tflite::FindDecompositions(file);
  link::AdoptFile(subject.model, std::move(file), flow, owners, inlined);
  return {};
}

}  // namespace opline::armnn
