#include "runtimes/openvino/resolve/renamed.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"

namespace opline::openvino {
namespace {

using Position = std::int64_t;  // Of a row.

// What a row of one type and a node of another have in common, or "".
std::string_view FamilyOf(std::string_view type) {
  if (IsOneOf(type, {"Conv", "Convolution", "GroupConvolution"})) return "convolution";
  if (Contains(type, "ConvolutionBack") || IsOneOf(type, {"ConvTranspose", "Deconvolution"}))
    return "transposed convolution";
  return IsOneOf(type, {"MatMul", "Gemm", "FullyConnected"}) ? "matmul" : "";
}

class ProductFinder {
 public:
  ProductFinder(const Graph& file, const link::Dataflow& flow, ListedLayers& layers)
      : file_(file), flow_(flow), layers_(layers), positions_(file.nodes.size()) {
    for (const NodeId id : layers.ids()) {
      const ListedLayer& layer = layers[id];
      const auto position = static_cast<Position>(id);
      if (layer.node && (layer.ran || !positions_[*layer.node])) positions_[*layer.node] = position;
      if (!layer.node && layer.ran) open_rows_[FamilyOf(layer.type)].insert(position);
    }
    open_rows_.erase("");
  }

  void Find() && {
    for (const NodeId id : layers_.ids()) FindByFusedRow(id);
    // Each round can only narrow the choice for the next, and few are needed.
    constexpr int kMostRounds = 32;
    for (int round = 0; round < kMostRounds && FindByElimination();) ++round;
  }

 private:
  bool IsOpenProduct(NodeId id) const {
    const Node& node = file_.nodes[id];
    return !positions_[id] && !FamilyOf(node.type).empty() &&
           flow_.nature[node.Output(0)] == link::Nature::kVariable;
  }

  void Assign(NodeId node, Position row) {
    ListedLayer& layer = layers_[NodeId(row)];
    layer.node = node;
    layer.is_inferred = true;
    positions_[node] = row;
    open_rows_[FamilyOf(layer.type)].erase(row);
  }

  // What a step absorbed is listed just after it, as not run.
  void FindByFusedRow(NodeId id) {
    constexpr std::size_t kMostBetween = 16;
    const auto row = static_cast<Position>(id);
    const std::string_view family = FamilyOf(layers_[id].type);
    if (!open_rows_[family].contains(row) || row + 1 == std::ssize(layers_)) return;
    const ListedLayer& next = layers_[NodeId(row + 1)];
    if (next.ran || !next.node || link::IsLayout(file_.nodes[*next.node].type)) return;
    std::vector<NodeId> open = {*next.node};
    std::set<NodeId> products;
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (open.size() > kMostBetween) return;
      for (const TensorId input : file_.nodes[open[i]].inputs) {
        const std::optional<NodeId> producer = flow_.producer[input];
        if (!producer || positions_[*producer] || flow_.nature[input] != link::Nature::kVariable)
          continue;
        if (IsOpenProduct(*producer)) products.insert(*producer);
        if (!IsOpenProduct(*producer)) open.push_back(*producer);
      }
    }
    if (products.size() == 1 && FamilyOf(file_.nodes[*products.begin()].type) == family)
      Assign(*products.begin(), row);
  }

  // For each node, the first row that it can be, or be after. Backwards, the last, as its negative.
  IdVector<NodeId, Position> Bounds(bool backwards) {
    constexpr Position kAny = INT32_MIN, kNever = INT32_MAX;
    IdVector<NodeId, Position> bounds(file_.nodes.size(), kAny);
    std::vector<NodeId> order = flow_.order;
    if (backwards) std::ranges::reverse(order);
    for (const NodeId id : order) {
      Position& bound = bounds[id];
      const Node& node = file_.nodes[id];
      for (const TensorId tensor : backwards ? node.outputs : node.inputs) {
        if (flow_.nature[tensor] != link::Nature::kVariable) continue;
        if (!backwards && flow_.producer[tensor])
          bound = std::max(bound, bounds[*flow_.producer[tensor]]);
        if (!backwards) continue;
        for (const NodeId reader : flow_.consumers[tensor]) bound = std::max(bound, bounds[reader]);
      }
      if (positions_[id]) bound = backwards ? -*positions_[id] : *positions_[id];
      if (!IsOpenProduct(id)) continue;
      const std::set<Position>& rows = open_rows_[FamilyOf(node.type)];
      const auto row = backwards ? rows.lower_bound(-bound) : rows.upper_bound(bound);
      if (backwards) bound = row == rows.begin() ? kNever : -*std::prev(row);
      if (!backwards) bound = row == rows.end() ? kNever : *row;
    }
    return bounds;
  }

  bool FindByElimination() {
    const IdVector<NodeId, Position> first = Bounds(false), last = Bounds(true);
    std::map<Position, std::vector<NodeId>> claims;
    for (const NodeId id : flow_.order) {
      if (IsOpenProduct(id) && first[id] == -last[id]) claims[first[id]].push_back(id);
    }
    // Two nodes for one row were merged, or one has no row.
    std::erase_if(claims, [](const auto& claim) { return claim.second.size() > 1; });
    for (const auto& [row, nodes] : claims) Assign(nodes.front(), row);
    return !claims.empty();
  }

  const Graph& file_;
  const link::Dataflow& flow_;
  ListedLayers& layers_;
  IdVector<NodeId, std::optional<Position>> positions_;  // By the file's node.
  std::map<std::string_view, std::set<Position>> open_rows_;
};

}  // namespace

bool FollowsDataflow(const Graph& file, const ListedLayers& layers) {
  IdVector<NodeId, bool> is_listed(file.nodes.size(), false), was_read = is_listed;
  for (const ListedLayer& layer : layers) {
    if (!layer.node) continue;
    if (layer.ran && was_read[*layer.node] && !is_listed[*layer.node]) return false;
    is_listed[*layer.node] = true;
    // A fused sum is listed with its step, though what it adds may be listed later.
    if (!layer.ran) continue;
    for (const TensorId input : file.nodes[*layer.node].inputs) {
      if (const std::optional<NodeId> producer = file.tensors[input].producer)
        was_read[*producer] = true;
    }
  }
  return true;
}

void FindRenamedProducts(const Graph& file, const link::Dataflow& flow, ListedLayers& layers) {
  ProductFinder(file, flow, layers).Find();
}

}  // namespace opline::openvino
