#include "driver/inputs/decided_shapes.h"

#include <algorithm>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline {
namespace {

using InputSet = std::uint64_t;  // A bit for each. The last stands for all further ones.
constexpr std::size_t kLastBit = 63;

// A bit for each input whose values say how large the result is.
std::uint32_t SizingInputs(std::string_view type) {
  type = link::CommonType(type);
  if (IsOneOf(type,
              {"Range", "RANGE", "NonZero", "WHERE", "Unique", "UNIQUE", "NonMaxSuppression"}))
    return UINT32_MAX;
  if (IsOneOf(type, {"ConstantOfShape", "FILL"})) return 1;
  if (type == "Slice") return 0b10110;
  if (type == "Resize") return 0b1100;
  const bool by_second =
      IsOneOf(type, {"Compress", "Expand", "OneHot", "Pad", "Tile", "TopK", "TOPK_V2"});
  return by_second ? 0b10 : 0;
}

}  // namespace

std::optional<DecidedShape> FindShapeDecidedBy(const Graph& graph,
                                               const std::vector<TensorId>& inputs) {
  if (inputs.empty()) return std::nullopt;
  IdVector<TensorId, InputSet> depends_on(graph.tensors.size(), 0);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    depends_on[inputs[i]] = InputSet{1} << std::min(i, kLastBit);
  for (const NodeId id : graph.TopologicalOrder()) {
    const Node& layer = graph.nodes[id];
    if (graph.IsCall(id) || IsOneOf(link::CommonType(layer.type), {"Shape", "Size"})) continue;
    const std::uint32_t sizing = SizingInputs(layer.type);
    InputSet any = 0, deciding = 0;
    for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
      any |= depends_on[layer.inputs[i]];
      if (i < 32 && (sizing >> i & 1) != 0) deciding |= depends_on[layer.inputs[i]];
    }
    for (const TensorId output : layer.outputs) {
      if (output != kNoTensor) depends_on[output] = any;
    }
    if (deciding == 0) continue;
    DecidedShape found{id, {}};
    for (std::size_t i = 0; i < std::min(inputs.size(), kLastBit + 1); ++i) {
      if ((deciding >> i & 1) != 0)
        found.inputs.push_back("'" + graph.tensors[inputs[i]].name + "'");
    }
    return found;
  }
  return std::nullopt;
}

}  // namespace opline
