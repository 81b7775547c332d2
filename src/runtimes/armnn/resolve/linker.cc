#include "runtimes/armnn/resolve/linker.h"

#include "base/strings.h"
#include "graph/operators.h"
#include "link/by_position.h"
#include "models/tflite/composites.h"
#include "runtimes/armnn/resolve/layer_names.h"

namespace opline::armnn {
namespace {

// Arm NN spells types in its own way, and adds activations and reshapes under an operator's index.
bool CanStemFrom(std::string_view type, const Node& stored) {
  using enum OperatorKind;
  const auto is_depthwise = [](std::string_view name) {
    return Contains(AsciiLower(name), "depthwise");
  };
  const OperatorKind ours = link::KindOf(type), theirs = link::KindOf(stored.type);
  if (IsProduct(ours)) return ours == theirs && is_depthwise(type) == is_depthwise(stored.type);
  const bool is_never_added = ours == kPooling || ours == kNormalization || ours == kArithmetic;
  return !is_never_added || theirs == ours || theirs == kOther;
}

bool HaveOtherWeights(const Graph& own, const Node& layer, const Graph& file, const Node& stored) {
  const Tensor& weights = own.tensors[layer.Input(1)];
  return link::IsProduct(layer.type) && weights.is_initializer &&
         link::DifferInSize(weights, file.tensors[stored.Input(1)]);
}

}  // namespace

Status LinkToFile(const link::ModelSteps& subject, Graph file) {
  const auto place = [&](Step& /*step*/, const Node& layer) {
    // Some of its layers have no operator behind them.
    const std::vector<NamedOperator> named = OperatorsNamedIn(layer.name);
    link::Placement placement{.must_be_found = !named.empty()};
    for (const NamedOperator& one : named) {
      const std::optional<NodeId> node =
          link::NodeAtPositionOf(file, {.subgraph = SubgraphId{one.subgraph}, .index = one.index});
      if (!node || !CanStemFrom(one.type, file.nodes[*node])) return link::Placement();
      if (link::IsProduct(one.type) &&
          HaveOtherWeights(subject.model.graph, layer, file, file.nodes[*node]))
        return link::Placement();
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
