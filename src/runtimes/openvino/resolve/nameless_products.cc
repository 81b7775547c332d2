#include "runtimes/openvino/resolve/nameless_products.h"

#include <algorithm>
#include <map>

#include "base/strings.h"

namespace opline::openvino {
namespace {

using Mark = std::uint64_t;

Mark Mix(Mark a, Mark b) {
  return std::hash<std::string>()(std::to_string(a) + " " + std::to_string(b));
}

// Of its largest constant, or 0.
Mark WeightsOf(const Graph& graph, const link::Dataflow& flow, const Node& node) {
  std::int64_t most = 0;
  for (const TensorId id : node.inputs) {
    const std::optional<Shape>& shape = graph.tensors[id].type.shape;
    if (link::IsProduct(node.type) && shape && flow.nature[id] == link::Nature::kConstant)
      most = std::max(most, ElementCount(*shape).value_or(0));
  }
  return most;
}

// A product's mark follows from the longest chain of products that leads to it. Fusing other
// operators into it, such as a sum with another branch, must not change that.
std::map<NodeId, Mark> MarksOf(const Graph& graph, const link::Dataflow& flow, bool backwards) {
  using Chain = std::pair<std::size_t, Mark>;
  IdVector<TensorId, Chain> chains(graph.tensors.size());
  std::vector<NodeId> order = flow.order;
  if (backwards) std::ranges::reverse(order);
  std::map<NodeId, Mark> marks;
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    if (node.subgraph != kMainGraph || flow.nature[node.Output(0)] != link::Nature::kVariable)
      continue;
    const auto longest = [&](std::span<const TensorId> tensors) {
      Chain chain;
      for (const TensorId tensor : tensors) chain = std::max(chain, chains[tensor]);
      return chain;
    };
    const Mark weights = WeightsOf(graph, flow, node);
    const auto extend = [&](Chain chain) {
      return weights == 0 ? chain : Chain(chain.first + 1, marks[id] = Mix(chain.second, weights));
    };
    const auto pass = [&](std::span<const TensorId> tensors, Chain chain) {
      for (const TensorId tensor : tensors) {
        if (tensor != kNoTensor) chains[tensor] = std::max(chains[tensor], chain);
      }
    };
    // Any input but the first is added to the product's result.
    const std::span own =
        std::span(node.inputs).first(std::min<std::size_t>(node.inputs.size(), 1));
    if (backwards) {
      pass(node.inputs, longest(node.outputs));
      pass(own, extend(longest(node.outputs)));
    } else {
      pass(node.outputs, std::max(extend(longest(own)), longest(node.inputs)));
    }
  }
  return marks;
}

// OpenVINO numbers the nodes that it makes from a file in the file's order: "Convolution_266".
std::optional<std::int64_t> NumberOf(const Node& node) {
  const std::size_t mark = node.name.rfind('_');
  if (mark == std::string::npos || !link::IsProduct(node.name.substr(0, mark))) return std::nullopt;
  return ParseNumber<std::int64_t>(std::string_view(node.name).substr(mark + 1));
}

}  // namespace

IdVector<NodeId, std::optional<NodeId>> PairProducts(const Graph& file,
                                                     const link::Dataflow& file_flow,
                                                     const Graph& executed,
                                                     const link::Dataflow& executed_flow) {
  const std::array forwards = {MarksOf(file, file_flow, false),
                               MarksOf(executed, executed_flow, false)};
  std::array backwards = {MarksOf(file, file_flow, true), MarksOf(executed, executed_flow, true)};
  IdVector<NodeId, std::optional<NodeId>> pairs(executed.nodes.size());
  IdVector<NodeId, bool> is_paired(file.nodes.size(), false);
  const auto pair_by = [&](const auto& key_of, bool by_number) {
    std::map<Mark, std::array<std::vector<NodeId>, 2>> alike;
    for (const int side : {0, 1}) {
      for (const auto& [id, mark] : forwards[side]) {
        if (side == 0 ? !is_paired[id] : !pairs[id])
          alike[key_of(mark, backwards[side][id])][side].push_back(id);
      }
    }
    const auto number = [&](NodeId id) { return NumberOf(executed.nodes[id]); };
    for (auto& [key, sides] : alike) {
      const bool can_order = by_number && std::ranges::all_of(sides[1], [&](NodeId id) {
                               return number(id).has_value();
                             });
      if (sides[0].size() != sides[1].size() || (sides[0].size() > 1 && !can_order)) continue;
      std::ranges::sort(sides[1], {}, number);
      for (std::size_t i = 0; i < sides[0].size(); ++i) {
        pairs[sides[1][i]] = sides[0][i];
        is_paired[sides[0][i]] = true;
      }
    }
  };
  const auto before = [](Mark forward, Mark /*backward*/) { return forward; };
  pair_by(Mix, false);
  pair_by(before, false);
  pair_by([](Mark /*forward*/, Mark backward) { return backward; }, false);
  pair_by(Mix, true);
  pair_by(before, true);
  return pairs;
}

}  // namespace opline::openvino
