#include "link/pairing.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline::link {
namespace {

// Bounds each search, which keeps linking linear in the size of the graph.
constexpr std::size_t kSearchLimit = 256;

// Whether an executed layout node can be this layer, as opposed to work added beside it.
bool CanBe(const Node& executed, const Node& layer) {
  if (executed.type == layer.type) return true;
  if (executed.type.starts_with("Reorder")) {
    return layer.type == "Transpose" && executed.Get<std::int64_t>("channels_last", 0) != 0;
  }
  return executed.type == "Reshape" &&
         IsOneOf(layer.type, {"Squeeze", "Unsqueeze", "Flatten", "Transpose"});
}

bool AttributesAgree(const Node& a, const Node& b) {
  return std::none_of(a.attributes.begin(), a.attributes.end(), [&](const Attribute& mine) {
    return std::any_of(b.attributes.begin(), b.attributes.end(), [&](const Attribute& theirs) {
      return mine.name == theirs.name && !std::holds_alternative<TensorId>(mine.value) &&
             mine.value != theirs.value;
    });
  });
}

class Pairer {
 public:
  explicit Pairer(const GraphPair& graphs)
      : graphs_(graphs),
        original_(graphs.original),
        executed_(graphs.executed),
        names_(graphs.names),
        result_{decltype(Pairing::tensors)(executed_.tensors.size()),
                decltype(Pairing::unchanged)(executed_.tensors.size(), false),
                decltype(Pairing::anchors)(executed_.nodes.size())},
        taken_(original_.nodes.size(), false),
        nodes_in_(executed_.subgraphs.size()),
        tensors_in_(executed_.subgraphs.size()) {
    for (const NodeId id : graphs.executed_flow.order) {
      nodes_in_[executed_.nodes[id].subgraph].push_back(id);
    }
    for (const TensorId id : executed_.tensors.ids()) {
      tensors_in_[executed_.tensors[id].subgraph].push_back(id);
    }
  }

  Pairing Pair() && {
    PairSubgraph(kMainGraph, kMainGraph);
    return std::move(result_);
  }

 private:
  // The sources of evidence, from the surest down.
  void PairSubgraph(SubgraphId subgraph, SubgraphId scope) {
    const std::vector<NodeId>& nodes = nodes_in_[subgraph];
    for (const TensorId id : tensors_in_[subgraph]) PairByName(id, scope);
    if (subgraph != kMainGraph) PairByPosition(subgraph, scope);
    for (const NodeId id : nodes) AnchorByName(id, scope);
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) PairFromOutputs(*id);
    for (const NodeId id : nodes) PairFromInputs(id);

    for (const NodeId id : nodes) {
      const std::optional<NodeId> anchor = result_.anchors[id];
      if (!anchor) continue;
      for (const SubgraphId body : executed_.nodes[id].bodies) {
        for (const SubgraphId written : original_.nodes[*anchor].bodies) {
          if (original_.subgraphs[written].role != executed_.subgraphs[body].role) continue;
          PairSubgraph(body, written);
        }
      }
    }
  }

  void PairByName(TensorId id, SubgraphId scope) {
    const std::string& name = executed_.tensors[id].name;
    const std::optional<TensorId> same = names_.FindTensor(name, scope);
    result_.tensors[id] = same;
    result_.unchanged[id] = same && !names_.IsConverted(name);
  }

  // The body of a Loop inside a function has lost its names, but not its signature.
  void PairByPosition(SubgraphId subgraph, SubgraphId scope) {
    const auto pair = [&](const std::vector<TensorId>& mine, const std::vector<TensorId>& theirs) {
      for (std::size_t i = 0; i < mine.size() && mine.size() == theirs.size(); ++i) {
        if (!result_.tensors[mine[i]]) SetPair(mine[i], theirs[i]);
      }
    };
    pair(executed_.subgraphs[subgraph].inputs, original_.subgraphs[scope].inputs);
    pair(executed_.subgraphs[subgraph].outputs, original_.subgraphs[scope].outputs);
  }

  void AnchorByName(NodeId id, SubgraphId scope) {
    const Node& node = executed_.nodes[id];
    const std::optional<NodeId> layer = names_.FindNode(node.runtime_name, node.type, scope);
    if (!layer || original_.IsCall(*layer)) return;
    if (!IsLayout(node.type) || CanBe(node, original_.nodes[*layer])) Anchor(id, *layer);
  }

  void PairFromOutputs(NodeId id) {
    const Node& node = executed_.nodes[id];
    for (const TensorId output : node.outputs) {
      const std::optional<TensorId> pair = result_.tensors[output];
      if (!pair) continue;
      const std::optional<NodeId> layer = Producer(*pair, node.type);
      const bool is_layer = layer && (!IsLayout(node.type) || CanBe(node, original_.nodes[*layer]));
      if (is_layer) taken_[*layer] = true;
      if (result_.anchors[id]) continue;
      if (is_layer) {
        Anchor(id, *layer);
      } else if (IsLayout(node.type) && !result_.tensors[node.Input(0)]) {
        SetPair(node.Input(0), *pair);
      }
    }
  }

  // The layer that makes a tensor, looking through the no-ops that the runtime has dropped.
  std::optional<NodeId> Producer(TensorId tensor, std::string_view executed_type) const {
    std::optional<NodeId> layer = graphs_.original_flow.producer[tensor];
    for (std::size_t hops = 0; layer && hops < kSearchLimit; ++hops) {
      const Node& node = original_.nodes[*layer];
      if (!IsNoOp(node.type) || node.type == executed_type) break;
      layer = graphs_.original_flow.producer[node.Input(0)];
    }
    return layer;
  }

  void PairFromInputs(NodeId id) {
    const Node& node = executed_.nodes[id];
    const auto unpaired = [&](TensorId t) { return t != kNoTensor && !result_.tensors[t]; };
    if (std::none_of(node.outputs.begin(), node.outputs.end(), unpaired)) return;
    if (!result_.anchors[id] && unpaired(node.Output(0))) AnchorByDataflow(id);

    const std::optional<NodeId> anchor = result_.anchors[id];
    if (!anchor) {
      const std::optional<TensorId> input = result_.tensors[node.Input(0)];
      if (IsLayout(node.type) && input) SetPair(node.Output(0), *input);
      return;
    }
    const Node& layer = original_.nodes[*anchor];
    if (node.outputs.size() == 1 && layer.Output(0) != kNoTensor) {
      SetPair(node.Output(0), EndOfFusion(node, layer));
    } else if (node.type == layer.type) {
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (unpaired(node.Output(i))) SetPair(node.Output(i), layer.Output(i));
      }
    }
  }

  // Looks just downstream of the node's inputs, among layers that no other node has taken.
  void AnchorByDataflow(NodeId id) {
    const Node& node = executed_.nodes[id];
    std::deque<std::pair<NodeId, int>> queue;
    std::unordered_set<NodeId> seen;
    const auto follow = [&](TensorId tensor, int distance) {
      for (const NodeId next : graphs_.original_flow.consumers[tensor]) {
        if (seen.size() >= kSearchLimit) break;
        if (seen.insert(next).second) queue.emplace_back(next, distance);
      }
    };
    for (const TensorId input : node.inputs) {
      const std::optional<TensorId> pair = result_.tensors[input];
      if (pair && graphs_.executed_flow.nature[input] != Nature::kConstant) follow(*pair, 0);
    }
    std::optional<NodeId> best;
    std::pair<int, int> best_score{0, 0};
    for (; !queue.empty(); queue.pop_front()) {
      const auto [candidate, distance] = queue.front();
      const Node& layer = original_.nodes[candidate];
      const std::pair score{Likeness(node, layer, distance, taken_[candidate]), -distance};
      if (score.first > 0 && score >= best_score) {
        const bool tie = score == best_score && !(best && AreTwins(*best, candidate));
        best = tie ? std::nullopt : std::optional(candidate);
        best_score = score;
      }
      if (taken_[candidate]) continue;
      const bool vanishes = IsNoOp(layer.type) || IsQuantization(layer.type);
      for (const TensorId output : layer.outputs) follow(output, distance + (vanishes ? 0 : 1));
    }
    if (best) Anchor(id, *best);
  }

  bool AreTwins(NodeId a, NodeId b) const {
    const auto& twin = graphs_.original_flow.twin;
    return twin[original_.nodes[a].Output(0)] == twin[original_.nodes[b].Output(0)];
  }

  // 0 if the node cannot be this layer; otherwise higher for more evidence.
  int Likeness(const Node& node, const Node& layer, int distance, bool taken) const {
    if (taken || (IsLayout(node.type) && !CanBe(node, layer))) return 0;
    const std::string& output = original_.tensors[layer.Output(0)].name;
    const bool named = names_.IsInlinedFrom(executed_.tensors[node.Output(0)].name, output) ||
                       names_.IsInlinedFrom(node.runtime_name, output) ||
                       names_.IsInlinedFrom(node.runtime_name, layer.runtime_name);
    bool alike = false;
    if (!IsLayout(node.type)) {
      alike = IsProduct(node.type) ? IsProduct(layer.type) : node.type.ends_with(layer.type);
      alike = alike && (node.type != layer.type || AttributesAgree(node, layer));
    } else {
      // A layout node with a name of the runtime's making is the runtime's own.
      alike = node.type.starts_with("Reorder") ||
              (node.runtime_name.empty() && AttributesAgree(node, layer));
    }
    alike = alike && distance == 0;
    if (!named && !alike) return 0;
    return (named ? 2 : 0) + (alike ? 1 : 0) + 4 * SharedInputs(node, layer);
  }

  // Tells apart calls of one function on one tensor, by the weights that each was given.
  int SharedInputs(const Node& node, const Node& layer) const {
    const Subgraph& subgraph = original_.subgraphs[layer.subgraph];
    const std::vector<TensorId>& theirs = subgraph.is_call ? subgraph.inputs : layer.inputs;
    const std::size_t count = std::min(node.inputs.size(), kSearchLimit);
    return static_cast<int>(
        std::count_if(node.inputs.begin(), node.inputs.begin() + static_cast<std::ptrdiff_t>(count),
                      [&](TensorId input) {
                        const std::optional<TensorId> pair = result_.tensors[input];
                        return pair && executed_.tensors[input].is_initializer &&
                               std::find(theirs.begin(), theirs.end(), *pair) != theirs.end();
                      }));
  }

  // The node's output has lost its name. It is the anchor's output, moved past each layer that
  // only this node can have taken in.
  TensorId EndOfFusion(const Node& node, const Node& anchor) {
    TensorId end = anchor.Output(0);
    TensorId sure_end = end;
    if (IsLayout(node.type)) return end;
    bool may_activate =
        node.Find<std::string>("activation") != nullptr && !IsActivation(anchor.type);
    for (std::size_t hops = 0; hops < kSearchLimit; ++hops) {
      const std::vector<NodeId>& next = graphs_.original_flow.consumers[end];
      const auto left_over = [&](NodeId id) { return !taken_[id] && !RunsNext(node, id); };
      if (next.empty() || next.size() > 2 || !std::all_of(next.begin(), next.end(), left_over))
        break;
      const Node& layer = original_.nodes[next.back()];
      // A Transpose that was cancelled counts only if something after it was taken in.
      if (next.size() == 1 && layer.type == "Transpose" && layer.Output(0) != kNoTensor) {
        end = layer.Output(0);
        continue;
      }
      const bool absorbed = next.size() == 2
                                ? may_activate && IsGate(original_.nodes[next.front()], layer)
                                : Absorbs(node, layer, end, may_activate);
      if (!absorbed || layer.Output(0) == kNoTensor) break;
      may_activate = may_activate && next.size() == 1 && !IsActivation(layer.type);
      for (const NodeId id : next) taken_[id] = true;
      sure_end = end = layer.Output(0);
      if (layer.type == "QuantizeLinear") break;
    }
    return sure_end;
  }

  // Whether a node that reads this node's output may still turn out to be the layer.
  bool RunsNext(const Node& node, NodeId layer) const {
    const std::vector<NodeId>& readers = graphs_.executed_flow.consumers[node.Output(0)];
    return std::any_of(readers.begin(), readers.end(), [&](NodeId reader) {
      return !result_.anchors[reader] &&
             executed_.nodes[reader].type == original_.nodes[layer].type;
    });
  }

  // x * f(x): SiLU or HardSwish, spelt out.
  static bool IsGate(const Node& gate, const Node& product) {
    return IsActivation(gate.type) && product.type == "Mul" &&
           (product.Input(0) == gate.Output(0) || product.Input(1) == gate.Output(0));
  }

  bool Absorbs(const Node& node, const Node& layer, TensorId from, bool may_activate) const {
    if (IsNoOp(layer.type) || layer.type == "QuantizeLinear") return true;
    // Quantizing clamps, which makes a Relu or Clip before it needless.
    if (IsActivation(layer.type)) return may_activate || node.type.starts_with("Q");
    if (!IsProduct(node.type) ||
        !IsOneOf(layer.type, {"Add", "Sum", "Mul", "BatchNormalization"})) {
      return false;
    }
    const Dataflow& flow = graphs_.original_flow;
    return std::all_of(layer.inputs.begin(), layer.inputs.end(), [&](TensorId operand) {
      if (operand == from || flow.nature[operand] == Nature::kConstant) return true;
      // A residual that was fused in is an input of the node, after its data and weights.
      for (std::size_t i = 2; i < node.inputs.size(); ++i) {
        const std::optional<TensorId> pair = result_.tensors[node.inputs[i]];
        if (pair && flow.twin[BeforeTransposes(*pair)] == flow.twin[BeforeTransposes(operand)])
          return true;
      }
      return false;
    });
  }

  TensorId BeforeTransposes(TensorId tensor) const {
    for (std::size_t hops = 0; hops < kSearchLimit; ++hops) {
      const std::optional<NodeId> producer = graphs_.original_flow.producer[tensor];
      if (!producer || original_.nodes[*producer].type != "Transpose") break;
      tensor = original_.nodes[*producer].Input(0);
    }
    return tensor;
  }

  void SetPair(TensorId executed, TensorId original) {
    if (executed != kNoTensor && original != kNoTensor) result_.tensors[executed] = original;
  }

  void Anchor(NodeId executed, NodeId layer) {
    result_.anchors[executed] = layer;
    taken_[layer] = true;
  }

  const GraphPair& graphs_;
  const Graph& original_;
  const Graph& executed_;
  const NameIndex& names_;
  Pairing result_;
  IdVector<NodeId, bool> taken_;  // Layers that some executed node is known to carry out.
  IdVector<SubgraphId, std::vector<NodeId>> nodes_in_;
  IdVector<SubgraphId, std::vector<TensorId>> tensors_in_;
};

}  // namespace

Pairing PairGraphs(const GraphPair& graphs) { return Pairer(graphs).Pair(); }

}  // namespace opline::link
