#include "link/claims.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline::link {
namespace {

using Group = std::vector<NodeId>;

// Cheap enough that an optimizer folds it into one consumer and also keeps it for another.
bool IsShareable(const Node& layer) {
  return IsLayout(layer.type) || IsQuantization(layer.type) || IsNoOp(layer.type) ||
         layer.type == "Pad";
}

std::vector<Group> FormGroups(const GraphPair& graphs, const Pairing& pairing) {
  const Graph& executed = graphs.executed;
  std::vector<Group> groups;
  groups.reserve(executed.nodes.size());
  IdVector<NodeId, bool> grouped(executed.nodes.size(), false);
  IdVector<TensorId, bool> crossed(executed.tensors.size(), false);
  for (const NodeId first : graphs.executed_flow.order) {
    Group group;
    const auto add = [&](NodeId id) {
      if (!grouped[id]) group.push_back(id);
      grouped[id] = true;
    };
    const auto cross = [&](TensorId id) {
      const std::optional<NodeId> producer = graphs.executed_flow.producer[id];
      if (!producer || pairing.tensors[id] || crossed[id]) return;
      crossed[id] = true;
      add(*producer);
      for (const NodeId consumer : graphs.executed_flow.consumers[id]) add(consumer);
    };
    add(first);
    // NOLINTNEXTLINE(modernize-loop-convert): the group grows meanwhile.
    for (std::size_t i = 0; i < group.size(); ++i) {
      const Node& node = executed.nodes[group[i]];
      std::for_each(node.inputs.begin(), node.inputs.end(), cross);
      std::for_each(node.outputs.begin(), node.outputs.end(), cross);
    }
    if (!group.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

class Claimer {
 public:
  Claimer(const GraphPair& graphs, const Pairing& pairing)
      : graphs_(graphs),
        pairing_(pairing),
        original_(graphs.original),
        executed_(graphs.executed),
        flow_(graphs.original_flow),
        result_{IdVector<NodeId, Claim>(executed_.nodes.size()),
                IdVector<NodeId, bool>(original_.nodes.size(), false)},
        paired_(original_.tensors.size(), false),
        inlined_branch_(original_.nodes.size()) {
    for (const TensorId id : executed_.tensors.ids()) {
      if (const auto pair = pairing.tensors[id]) paired_[*pair] = true;
    }
    FindInlinedBranches();
  }

  Claims Run() && {
    const std::vector<Group> groups = FormGroups(graphs_, pairing_);
    for (const Group& group : groups) {
      const Claim claim = ClaimFor(group);
      for (const NodeId id : group) result_.nodes[id] = claim;
    }
    for (auto group = groups.rbegin(); group != groups.rend(); ++group) JoinExpansion(*group);
    for (const NodeId id : graphs_.executed_flow.order) {
      if (result_.nodes[id].kind == StepKind::kInserted) result_.nodes[id].layers = Served(id);
    }
    return std::move(result_);
  }

 private:
  struct Walk {
    std::set<TensorId> inputs;  // Twins of the tensors that the group reads.
    std::set<TensorId> outputs;
    std::set<TensorId> unreached;
    std::set<NodeId> anchors;
    std::set<NodeId> layers;
    std::unordered_set<TensorId> visited;
    bool only_itself = true;  // Each node is the very operator of its anchor, not a fusion.
    bool may_add_products = false;
    bool closed = true;
  };

  // An If with a constant condition is gone, and the layers of one branch run in its place.
  void FindInlinedBranches() {
    IdVector<NodeId, bool> survives(original_.nodes.size(), false);
    for (const NodeId id : executed_.nodes.ids()) {
      const std::optional<NodeId> anchor = pairing_.anchors[id];
      if (anchor && !executed_.nodes[id].bodies.empty()) survives[*anchor] = true;
    }
    for (const std::optional<NodeId> anchor : pairing_.anchors) {
      if (!anchor) continue;
      SubgraphId subgraph = original_.nodes[*anchor].subgraph;
      while (const std::optional<NodeId> parent = original_.subgraphs[subgraph].parent) {
        if (original_.nodes[*parent].type == "If" && !survives[*parent]) {
          inlined_branch_[*parent] = subgraph;
        }
        subgraph = original_.nodes[*parent].subgraph;
      }
    }
  }

  Walk Prepare(const Group& group) const {
    Walk walk;
    const std::unordered_set<NodeId> members(group.begin(), group.end());
    for (const NodeId id : group) {
      const Node& node = executed_.nodes[id];
      for (const TensorId input : node.inputs) {
        const std::optional<TensorId> pair = pairing_.tensors[input];
        const std::optional<NodeId> producer = graphs_.executed_flow.producer[input];
        if (!pair || (producer && members.contains(*producer))) continue;
        walk.inputs.insert(flow_.twin[*pair]);
        if (flow_.nature[*pair] == Nature::kVariable) walk.unreached.insert(flow_.twin[*pair]);
      }
      for (const TensorId output : node.outputs) {
        if (const auto pair = pairing_.tensors[output]) walk.outputs.insert(*pair);
      }
      const std::optional<NodeId> anchor = pairing_.anchors[id];
      const std::string_view type = anchor ? original_.nodes[*anchor].type : std::string_view();
      if (anchor) walk.anchors.insert(*anchor);
      if (type != node.type || IsProduct(type)) walk.only_itself = false;
      if (type != node.type && !IsProduct(type) && !IsLayout(node.type))
        walk.may_add_products = true;
      if (IsProduct(node.type) && !IsProduct(type)) walk.may_add_products = true;
      if (Contains(node.type, "Attention")) walk.may_add_products = true;
    }
    return walk;
  }

  Claim ClaimFor(const Group& group) {
    Walk walk = Prepare(group);
    for (const TensorId output : walk.outputs) WalkBack(output, walk);
    const Link link = walk.closed && walk.unreached.empty() ? Link::kExact : Link::kInferred;

    std::vector<NodeId> layers;
    for (const NodeId id : walk.layers) {
      const Node& layer = original_.nodes[id];
      // An operator that runs as itself has not fused the Add of zero before it: that one is gone.
      const bool needless = IsNoOp(layer.type) || (walk.only_itself && !IsShareable(layer));
      if (needless && !walk.anchors.contains(id)) {
        result_.eliminated[id] = true;
      } else {
        layers.push_back(id);
      }
    }
    if (!layers.empty()) return {StepKind::kLayer, link, layers};
    // Nothing lies between its inputs and outputs, so it is a second step of a layer, or added
    // work.
    const auto is_layout = [&](NodeId id) { return IsLayout(executed_.nodes[id].type); };
    if (std::all_of(group.begin(), group.end(), is_layout) && !walk.outputs.empty() &&
        !RunsAsItsAnchor(group.front())) {
      return {StepKind::kInserted, Link::kExact, {}};
    }
    if (walk.anchors.empty()) return {};
    return {StepKind::kLayer, link, {walk.anchors.begin(), walk.anchors.end()}};
  }

  // An expanded operator may reshape its input or result, by a shape that it works out. No layer
  // lies across such a group, so it joins the rest of the expansion.
  void JoinExpansion(const Group& group) {
    const auto is_inlined = [&](NodeId id) {
      return graphs_.names.IsInlined(executed_.tensors[executed_.nodes[id].Output(0)].name);
    };
    if (result_.nodes[group.front()].kind != StepKind::kUnmapped ||
        std::none_of(group.begin(), group.end(), is_inlined))
      return;
    for (const NodeId id : group) {
      if (!pairing_.tensors[executed_.nodes[id].Output(0)]) continue;
      const std::vector<NodeId> layers = Served(id);
      if (layers.empty()) continue;
      for (const NodeId member : group)
        result_.nodes[member] = {StepKind::kLayer, Link::kInferred, layers};
      return;
    }
  }

  bool RunsAsItsAnchor(NodeId id) const {
    const std::optional<NodeId> anchor = pairing_.anchors[id];
    return anchor && original_.nodes[*anchor].type == "Identity";
  }

  void WalkBack(TensorId output, Walk& walk) const {
    for (std::vector<TensorId> pending = {output}; !pending.empty();) {
      const TensorId tensor = pending.back();
      pending.pop_back();
      if (walk.inputs.contains(flow_.twin[tensor])) {
        walk.unreached.erase(flow_.twin[tensor]);
        continue;
      }
      // What is known earlier than the result was folded, not computed here.
      const bool foldable = flow_.nature[tensor] < flow_.nature[output] ||
                            (walk.only_itself && flow_.nature[tensor] != Nature::kVariable);
      if (tensor != output && foldable) continue;
      if (!walk.visited.insert(tensor).second) continue;
      const std::optional<NodeId> producer = flow_.producer[tensor];
      if (!producer || !MayEnter(*producer, tensor, walk)) {
        walk.closed = walk.closed && flow_.nature[tensor] != Nature::kVariable;
        continue;
      }
      const Node& layer = original_.nodes[*producer];
      if (const std::optional<SubgraphId> branch = inlined_branch_[*producer]) {
        const std::vector<TensorId>& results = original_.subgraphs[*branch].outputs;
        for (std::size_t i = 0; i < results.size(); ++i) {
          if (layer.Output(i) == tensor) pending.push_back(results[i]);
        }
        continue;
      }
      walk.layers.insert(*producer);
      if (IsOneOf(layer.type, {"Shape", "Size"})) {
        walk.unreached.clear();  // Any tensor of that shape will do for the runtime.
      } else {
        pending.insert(pending.end(), layer.inputs.begin(), layer.inputs.end());
      }
    }
  }

  bool MayEnter(NodeId id, TensorId tensor, const Walk& walk) const {
    const Node& layer = original_.nodes[id];
    if (walk.anchors.contains(id) || walk.outputs.contains(tensor)) return true;
    if (paired_[tensor]) return IsShareable(layer);
    return !IsProduct(layer.type) || walk.may_add_products;
  }

  // Work that restores the model's own layout is owed to its producer, other work to its consumer.
  std::vector<NodeId> Served(NodeId id) const {
    const Node& node = executed_.nodes[id];
    const bool restores = pairing_.unchanged[node.Output(0)] || node.type == "MemcpyToHost";
    std::vector<NodeId> layers = Neighbour(id, restores);
    return layers.empty() ? Neighbour(id, !restores) : layers;
  }

  std::vector<NodeId> Neighbour(NodeId id, bool upstream) const {
    constexpr int kLongestChain = 16;
    for (int hops = 0; hops < kLongestChain; ++hops) {
      const Node& node = executed_.nodes[id];
      std::optional<NodeId> next = graphs_.executed_flow.producer[node.Input(0)];
      if (!upstream) next = EarliestConsumer(node.Output(0));
      if (!next) break;
      if (result_.nodes[*next].kind == StepKind::kLayer) return result_.nodes[*next].layers;
      id = *next;
    }
    return {};
  }

  // By the original's order, as the runtime's own order changes from one load to the next.
  std::optional<NodeId> EarliestConsumer(TensorId tensor) const {
    const std::vector<NodeId>& consumers = graphs_.executed_flow.consumers[tensor];
    const auto rank = [&](NodeId id) { return pairing_.anchors[id].value_or(NodeId{UINT32_MAX}); };
    const auto first = std::min_element(consumers.begin(), consumers.end(),
                                        [&](NodeId a, NodeId b) { return rank(a) < rank(b); });
    return first == consumers.end() ? std::nullopt : std::optional(*first);
  }

  const GraphPair& graphs_;
  const Pairing& pairing_;
  const Graph& original_;
  const Graph& executed_;
  const Dataflow& flow_;
  Claims result_;
  IdVector<TensorId, bool> paired_;
  IdVector<NodeId, std::optional<SubgraphId>> inlined_branch_;
};

}  // namespace

Claims ClaimLayers(const GraphPair& graphs, const Pairing& pairing) {
  return Claimer(graphs, pairing).Run();
}

}  // namespace opline::link
