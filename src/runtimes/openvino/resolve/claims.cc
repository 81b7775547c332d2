#include "runtimes/openvino/resolve/claims.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "link/source.h"
#include "runtimes/openvino/resolve/nameless_products.h"

namespace opline::openvino {
namespace {

using link::Nature;
using enum OperatorKind;

// No fusion is larger, and no walk through a graph goes further.
constexpr std::size_t kFarthest = 48;

bool CanMultiply(std::string_view type) {
  return link::IsProduct(type) || Contains(type, "Attention") || Contains(type, "Sequence") ||
         Contains(type, "RNN") ||
         IsOneOf(type, {"Subgraph", "MHA", "LLMMLP", "QKVProjection", "LoRA", "Interaction"});
}

bool OnlyMovesData(std::string_view type) {
  return IsOneOf(type, {"Reorder", "Convert", "Transpose", "Reshape", "FakeQuantize"});
}

OperatorKind KindOfLayer(const Node& layer) { return link::KindOf(link::CommonType(layer.type)); }

bool IsElementwise(const Node& layer) {
  const OperatorKind kind = KindOfLayer(layer);
  return kind == kArithmetic || kind == kActivation ||
         IsOneOf(link::CommonType(layer.type),
                 {"Abs", "Erf", "Exp", "Log", "Max", "Min", "Reciprocal"});
}

// One of the two graphs.
struct Side {
  explicit Side(const Graph& given) : graph(given), flow(given) {}

  bool IsWork(NodeId id) const {
    const Node& node = graph.nodes[id];
    return node.subgraph == kMainGraph &&
           (node.outputs.empty() || flow.nature[node.Output(0)] != Nature::kConstant);
  }

  std::vector<NodeId> Neighbours(NodeId id, bool forwards) const {
    std::vector<NodeId> found;
    for (const TensorId tensor : forwards ? graph.nodes[id].outputs : graph.nodes[id].inputs) {
      if (tensor == kNoTensor || flow.nature[tensor] == Nature::kConstant) continue;
      const std::vector<NodeId>& readers = flow.consumers[tensor];
      if (forwards)
        found.insert(found.end(), readers.begin(),
                     readers.begin() + std::min<std::ptrdiff_t>(std::ssize(readers), kFarthest));
      if (!forwards && flow.producer[tensor]) found.push_back(*flow.producer[tensor]);
    }
    return found;
  }

  // The nearest come first. It goes on from those for which `passes` holds.
  std::vector<NodeId> Walk(const std::vector<NodeId>& from, bool forwards,
                           const auto& passes) const {
    std::vector<NodeId> found;
    const auto visit = [&](NodeId id) {
      for (const NodeId next : Neighbours(id, forwards)) {
        if (found.size() < kFarthest && std::ranges::count(found, next) == 0) found.push_back(next);
      }
    };
    std::ranges::for_each(from, visit);
    for (std::size_t next = 0; next < found.size();) {
      if (const NodeId id = found[next++]; passes(id)) visit(id);
    }
    return found;
  }

  std::size_t CountOperands(NodeId id) const {
    std::set<TensorId> operands(graph.nodes[id].inputs.begin(), graph.nodes[id].inputs.end());
    return std::ranges::count_if(operands, [&](TensorId one) {
      return one != kNoTensor && flow.nature[one] == Nature::kVariable;
    });
  }

  // The most products with weights on any way to each node, not counting itself.
  IdVector<NodeId, int> Depths() const {
    IdVector<NodeId, int> depths(graph.nodes.size(), 0);
    for (const NodeId id : flow.order) {
      for (const NodeId before : Neighbours(id, false)) {
        const Node& node = graph.nodes[before];
        const bool has_weights =
            link::IsProduct(node.type) && flow.nature[node.Input(1)] == Nature::kConstant;
        depths[id] = std::max(depths[id], depths[before] + (has_weights ? 1 : 0));
      }
    }
    return depths;
  }

  const Graph& graph;
  link::Dataflow flow;
};

class Claimer {
 public:
  Claimer(const Graph& file, const Graph& executed)
      : file_(file),
        executed_(executed),
        claims_(executed.nodes.size()),
        owners_(file.nodes.size()) {
    std::ranges::copy_if(executed_.flow.order, std::back_inserter(nodes_),
                         [&](NodeId id) { return executed_.IsWork(id); });
  }

  NodeClaims Run() && {
    ClaimByName();
    for (const NodeId id : nodes_) ClaimProductBeforeNames(id);
    const auto pairs = PairProducts(file_.graph, file_.flow, executed_.graph, executed_.flow);
    for (const NodeId id : nodes_) {
      if (pairs[id] && IsOpen(*pairs[id]) && !HasProduct(id))
        Claim(id, *pairs[id], Link::kInferred);
    }
    for (const NodeId id : nodes_) ClaimSum(id);
    for (const NodeId id : nodes_) ClaimByType(id);
    for (const NodeId layer : file_.flow.order) {
      if (IsBias(layer)) JoinProducer(layer);
    }
    for (auto layer = file_.flow.order.rbegin(); layer != file_.flow.order.rend(); ++layer)
      JoinReaders(*layer);
    for (const NodeId layer : file_.flow.order) JoinProducer(layer);
    NodeClaims all = claims_;
    for (const NodeId id : nodes_) {
      if (!HasLayers(id)) all[id] = AsHelper(id);
    }
    return all;
  }

 private:
  const Node& NodeOf(NodeId id) const { return executed_.graph.nodes[id]; }
  const Node& LayerOf(NodeId id) const { return file_.graph.nodes[id]; }
  bool IsOpen(NodeId layer) const { return !owners_[layer] && file_.IsWork(layer); }
  bool HasLayers(NodeId id) const { return !claims_[id].layers.empty(); }
  bool HasProduct(NodeId id) const {
    return std::ranges::any_of(claims_[id].layers,
                               [&](NodeId one) { return link::IsProduct(LayerOf(one).type); });
  }

  void Claim(NodeId id, NodeId layer, Link link) {
    link::Claim& claim = claims_[id];
    claim.link = HasLayers(id) ? std::max(claim.link, link) : link;
    claim.kind = StepKind::kLayer;
    if (std::ranges::count(claim.layers, layer) == 0) claim.layers.push_back(layer);
    // The parts of a layer that are left over lie before its first node.
    if (!owners_[layer]) owners_[layer] = id;
  }

  // OpenVINO makes up names such as "Add_387", and so do some exporters. Such a name counts only
  // if it lies equally deep in both graphs.
  void ClaimByName() {
    static const RE2 made_up(R"([A-Z][A-Za-z]*_\d+)"),
        numbered(R"((.*[/._].*)[_.]\d+)", RE2::Latin1);
    const link::SourceNames names(file_.graph);
    const IdVector<NodeId, int> file_depths = file_.Depths(), depths = executed_.Depths();
    for (const NodeId id : nodes_) {
      const std::string listed = NodeOf(id).Get<std::string>("originalLayersNames", "");
      if (NodeOf(id).type == "Reorder") continue;
      for (const std::string_view name : Split(listed, ",")) {
        std::optional<NodeId> layer = names.Find(name);
        if (std::string stem; !layer && RE2::FullMatch(name, numbered, &stem))
          layer = names.Find(stem);
        if (!layer || !file_.IsWork(*layer)) continue;
        if (OnlyMovesData(NodeOf(id).type) && link::IsProduct(LayerOf(*layer).type)) continue;
        const bool is_far = std::abs(file_depths[*layer] - depths[id]) > 1 + depths[id] / 8;
        if (is_far && RE2::FullMatch(name, made_up)) continue;
        Claim(id, *layer, Link::kExact);
      }
    }
  }

  // A product that absorbed its bias or its norm goes by that one's name.
  void ClaimProductBeforeNames(NodeId id) {
    if (!link::IsProduct(NodeOf(id).type) || HasProduct(id)) return;
    const auto is_product = [&](NodeId layer) { return link::IsProduct(LayerOf(layer).type); };
    for (const NodeId named : claims_[id].layers) {
      std::vector<NodeId> before =
          file_.Walk({named}, false, [&](NodeId one) { return IsOpen(one) && !is_product(one); });
      std::erase_if(before, [&](NodeId one) { return !IsOpen(one) || !is_product(one); });
      if (before.size() == 1) return Claim(id, before.front(), Link::kExact);
    }
  }

  // A convolution has a second operand only if it adds its result to that.
  void ClaimSum(NodeId id) {
    if (NodeOf(id).type != "Convolution" || executed_.CountOperands(id) < 2) return;
    const auto is_sum = [&](NodeId layer) {
      return link::CommonType(LayerOf(layer).type) == "Add" && file_.CountOperands(layer) == 2;
    };
    const auto leads_on = [&](NodeId layer) {
      return IsOpen(layer) && IsElementwise(LayerOf(layer)) && !is_sum(layer);
    };
    if (std::ranges::any_of(claims_[id].layers, is_sum)) return;
    std::vector<NodeId> sums = file_.Walk(claims_[id].layers, true, leads_on);
    std::erase_if(sums, [&](NodeId layer) { return !IsOpen(layer) || !is_sum(layer); });
    if (sums.size() == 1) Claim(id, sums.front(), Link::kInferred);
  }

  // Of the nearest nodes that have any.
  std::vector<NodeId> LayersAround(NodeId id, bool forwards) const {
    std::vector<NodeId> layers;
    for (const NodeId near :
         executed_.Walk({id}, forwards, [&](NodeId one) { return !HasLayers(one); }))
      layers.insert(layers.end(), claims_[near].layers.begin(), claims_[near].layers.end());
    return layers;
  }

  bool Fits(NodeId id, NodeId layer) const {
    const std::string& type = NodeOf(id).type;
    const std::string_view common = link::CommonType(LayerOf(layer).type);
    const OperatorKind kind = KindOfLayer(LayerOf(layer));
    if (IsOneOf(type, {"Eltwise", "Subgraph"})) {
      // With one operand, a subgraph may be no more than a change of scale.
      const std::size_t operands = executed_.CountOperands(id);
      return IsElementwise(LayerOf(layer)) && file_.CountOperands(layer) == operands;
    }
    // It begins a norm that OpenVINO spelt out.
    if (type == "Reduce" && kind == kNormalization) return true;
    if (IsOneOf(type, {"Pooling", "Reduce", "AdaptivePooling"}))
      return kind == kPooling || kind == kReduction;
    if (IsOneOf(type, {"MVN", "RMS", "NormalizeL2"}))
      return kind == kNormalization && !Contains(common, "oftmax");
    if (type == "Interpolate") return AsciiLower(common).starts_with("resize");
    if (link::IsProduct(type)) return link::IsProduct(common) && file_.CountOperands(layer) == 2;
    return !OnlyMovesData(type) && link::CommonType(type) == common;
  }

  // A node without a name takes a layer of its type that lies between its neighbours' layers.
  void ClaimByType(NodeId id) {
    if (HasLayers(id)) return;
    const auto is_open = [&](NodeId layer) { return IsOpen(layer); };
    const std::vector<NodeId> from = LayersAround(id, false), to = LayersAround(id, true);
    if (from.empty() && to.empty() && nodes_.size() > kFarthest) return;
    std::vector<NodeId> between = file_.Walk(from, true, is_open);
    std::vector<NodeId> before = file_.Walk(to, false, is_open);
    std::ranges::sort(before);
    if (from.empty()) between = to.empty() ? file_.flow.order : before;
    for (const NodeId layer : between) {
      if (IsOpen(layer) && (to.empty() || std::ranges::binary_search(before, layer)) &&
          Fits(id, layer))
        return Claim(id, layer, Link::kInferred);
    }
  }

  // A pattern that became one node, such as a norm or a GELU, is named after its last layer.
  void JoinReaders(NodeId layer) {
    if (!IsOpen(layer) || file_.flow.nature[LayerOf(layer).Output(0)] != Nature::kVariable) return;
    const std::vector<NodeId> readers = file_.Neighbours(layer, true);
    const std::optional<NodeId> owner = readers.empty() ? std::nullopt : owners_[readers.front()];
    if (owner && readers.size() == 1 && link::CommonType(LayerOf(layer).type) == "Pad" &&
        link::IsProduct(LayerOf(readers.front()).type))
      return Claim(*owner, layer, Link::kInferred);
    if (!owner || claims_[*owner].link != Link::kExact ||
        !std::ranges::all_of(readers, [&](NodeId one) { return owners_[one] == owner; }))
      return;
    // Nothing else is fused in front of a product, and a copy computes nothing.
    const std::string& type = NodeOf(*owner).type;
    const bool feeds_product =
        link::IsProduct(type) && link::IsProduct(LayerOf(readers.front()).type);
    if ((feeds_product || OnlyMovesData(type)) && !NeedsNoWork(LayerOf(layer))) return;
    if (link::IsProduct(LayerOf(layer).type) && !CanMultiply(type)) return;
    Claim(*owner, layer, Link::kExact);
  }

  bool IsBias(NodeId layer) const {
    const std::vector<NodeId> producers = file_.Neighbours(layer, false);
    return link::CommonType(LayerOf(layer).type) == "Add" && file_.CountOperands(layer) == 1 &&
           producers.size() == 1 && link::IsProduct(LayerOf(producers.front()).type);
  }

  // What follows a node's layers and has no node of its own was fused into that.
  void JoinProducer(NodeId layer) {
    if (!IsOpen(layer) || !IsElementwise(LayerOf(layer))) return;
    std::set<NodeId> owners;
    for (const NodeId producer : file_.Neighbours(layer, false)) {
      if (!owners_[producer]) return;
      // OpenVINO moves such a layer in front of a reshape, in order to fuse it.
      NodeId owner = *owners_[producer];
      const std::vector<NodeId> before = executed_.Neighbours(owner, false);
      if (NodeOf(owner).type == "Reshape" && !before.empty()) owner = before.front();
      owners.insert(owner);
    }
    // A node that adds another's result has that as an operand.
    std::erase_if(owners, [&, sources = owners.size()](NodeId id) {
      return OnlyMovesData(NodeOf(id).type) || executed_.CountOperands(id) < sources;
    });
    if (!owners.empty()) Claim(std::ranges::max(owners), layer, Link::kInferred);
  }

  // A node without layers may as well be one that is left over just before these.
  bool ReadsOpenLayer(const std::vector<NodeId>& layers) const {
    const auto is_open = [&](NodeId layer) { return IsOpen(layer); };
    return std::ranges::any_of(file_.Walk(layers, false, is_open), [&](NodeId layer) {
      return IsOpen(layer) && !NeedsNoWork(LayerOf(layer)) &&
             file_.flow.nature[LayerOf(layer).Output(0)] == Nature::kVariable;
    });
  }

  // It is a part of the next layer that OpenVINO spelt out, or a copy that it added for that one.
  link::Claim AsHelper(NodeId id) const {
    const std::string& type = NodeOf(id).type;
    std::vector<NodeId> near;
    for (const bool forwards : {true, false}) {
      for (const NodeId one :
           executed_.Walk({id}, forwards, [&](NodeId next) { return !HasLayers(next); })) {
        if (near.empty()) near = claims_[one].layers;
      }
    }
    // What comes before every layer is the program's preprocessing.
    if (OnlyMovesData(type) || (!near.empty() && !link::IsProduct(type) &&
                                LayersAround(id, false).empty() && !ReadsOpenLayer(near)))
      return {StepKind::kInserted, Link::kExact, near};
    if (near.empty() || (CanMultiply(type) && type != "Subgraph")) return {};
    for (const NodeId layer : LayersAround(id, false)) {
      const bool is_spelt_out = NodeOf(owners_[layer].value_or(id)).type == "Reduce" &&
                                KindOfLayer(LayerOf(layer)) == kNormalization;
      if (is_spelt_out) return {StepKind::kLayer, Link::kInferred, {layer}};
    }
    if (ReadsOpenLayer(near)) return {};
    return {StepKind::kLayer, Link::kInferred, {std::ranges::min(near)}};
  }

  Side file_;
  Side executed_;
  std::vector<NodeId> nodes_;  // That may run, producers first.
  NodeClaims claims_;
  IdVector<NodeId, std::optional<NodeId>> owners_;  // By the file's layer.
};

}  // namespace

NodeClaims ClaimLayers(const Graph& file, const Graph& executed) {
  return Claimer(file, executed).Run();
}

bool NeedsNoWork(const Node& layer) {
  const std::string_view type = link::CommonType(layer.type);
  return link::IsLayout(type) || link::IsNoOp(type) || link::IsQuantization(type);
}

}  // namespace opline::openvino
