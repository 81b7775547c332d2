#include "runtimes/armnn/resolve/linker.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/strings.h"
#include "graph/operators.h"
#include "link/by_position.h"
#include "models/tflite/composites.h"

namespace opline::armnn {

Status LinkToFile(const link::ModelSteps& subject, Graph file) {
  // Arm NN spells types in its own way, and numbers layers that no operator is behind.
  const auto place = [&](Step& /*step*/, const Node& layer) -> link::Placement {
    static const RE2 position(R"(:\d+:\d+)");
    const std::optional<NodeId> node = link::NodeAtPositionOf(file, layer);
    const bool agrees =
        node &&
        Contains(layer.name,
                 fmt::format(":{}:{}", static_cast<std::uint32_t>(layer.subgraph), layer.index)) &&
        link::IsProduct(layer.type) == link::IsProduct(file.nodes[*node].type);
    return {agrees ? node : std::nullopt, RE2::PartialMatch(layer.name, position)};
  };
  OPLINE_LET(owners, link::MoveStepsToFile(subject, file, place));
  const link::Dataflow flow(file);
  const IdVector<SubgraphId, bool> inlined = tflite::FindDecompositions(file);
  link::AdoptFile(subject.model, std::move(file), flow, owners, inlined);
  return {};
}

}  // namespace opline::armnn
