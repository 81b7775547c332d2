#include "graph/roles.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "graph/dataflow.h"

namespace opline {
namespace {

using Words = std::initializer_list<std::string_view>;

// Empty if the name does not tell.
std::string_view RoleByName(const Node& layer) {
  const std::string path = AsciiLower(layer.facts.module.empty() ? layer.name : layer.facts.module);
  const std::vector<std::string_view> parts = Split(path, "./");
  const auto mentions = [&](Words words) {
    return std::ranges::any_of(words, [&](auto word) { return Contains(path, word); });
  };
  const auto has_part = [&](Words words) {
    return std::ranges::any_of(parts, [&](auto part) { return IsOneOf(part, words); });
  };
  const auto is_norm = [](std::string_view part) {
    return part.starts_with("ln_") || part.ends_with("_ln") || IsOneOf(part, {"ln", "ln1", "ln2"});
  };
  const bool is_in_block =
      std::ranges::any_of(parts, [](auto part) { return ParseNumber<int>(part).has_value(); });
  if (Contains(layer.facts.module_class, "Norm") || mentions({"norm"}) ||
      std::ranges::any_of(parts, is_norm))
    return kNormRole;
  if (mentions({"attn", "attention", "rotary"}) || has_part({"mha", "rope"})) return kAttentionRole;
  if (mentions({"mlp", "ffn", "feed_forward", "feedforward", "densereludense", "expert"}) ||
      (is_in_block && has_part({"ff", "intermediate", "output", "fc1", "fc2", "linear1", "linear2",
                                "activation_fn", "moe"})))
    return kFeedForwardRole;
  if (!is_in_block && has_part({"lm_head", "head", "proj_out", "embed_out", "classifier", "pooler",
                                "cls", "output"}))
    return kOutputRole;
  return mentions({"embed"}) || has_part({"wte", "wpe", "tok_emb", "pos_emb"}) ? kEmbeddingRole
                                                                               : "";
}

class RolesByPlace {
 public:
  explicit RolesByPlace(Graph& graph) : graph_(graph), flow_(graph) {
    for (const NodeId id : flow_.order) {
      if (IsAttentionCore(graph.nodes[id])) cores_.push_back(id);
    }
  }

  bool has_attention() const { return !cores_.empty(); }

  void Declare() {
    for (const NodeId id : flow_.order) {
      Node& layer = graph_.nodes[id];
      if (IsNorm(layer)) Offer(layer, kNormRole);
      if (link::CommonType(layer.type) == "ReduceMean" && layer.facts.role.empty())
        MarkSpeltOutNorm(layer);
    }
    SpreadAttention(true);
    // The values join after the softmax.
    for (const NodeId id : flow_.order) {
      const Node& layer = graph_.nodes[id];
      if (layer.facts.role == kAttentionRole && IsProduct(layer.facts.kind) && !HasWeights(layer))
        cores_.push_back(id);
    }
    SpreadAttention(false);
    MarkOtherWeights();
    for (const NodeId id : flow_.order) Offer(graph_.nodes[id], RoleOfOperands(graph_.nodes[id]));
  }

 private:
  static void Offer(Node& layer, std::string_view role) {
    if (layer.facts.role.empty()) layer.facts.role = role;
  }
  static bool IsNorm(const Node& layer) {
    return layer.facts.kind == OperatorKind::kNormalization && !IsSoftmax(layer);
  }
  bool IsVariable(TensorId id) const {
    return id != kNoTensor && flow_.nature[id] == link::Nature::kVariable;
  }
  bool HasWeights(const Node& layer) const {
    const auto is_weight = [&](TensorId id) { return id != kNoTensor && !IsVariable(id); };
    return IsProduct(layer.facts.kind) && std::ranges::any_of(layer.inputs, is_weight);
  }

  // A fused operator, or a softmax whose result is soon multiplied with other activations.
  bool IsAttentionCore(const Node& layer) const {
    constexpr int kFarthest = 5;
    if (layer.facts.kind == OperatorKind::kAttention) return true;
    const Node* next = &layer;
    for (int i = 0; IsSoftmax(layer) && i < kFarthest; ++i) {
      const std::vector<NodeId>& readers = flow_.consumers[next->Output(0)];
      if (next->Output(0) == kNoTensor || readers.empty()) break;
      next = &graph_.nodes[readers.back()];
      if (IsProduct(next->facts.kind)) return !HasWeights(*next);
    }
    return false;
  }

  // All that follows from the mean, from what it is the mean of, and from constants.
  void MarkSpeltOutNorm(Node& mean) {
    constexpr std::size_t kMostLayers = 12;
    std::set<TensorId> inside = {mean.Input(0)};
    if (const auto square = flow_.producer[mean.Input(0)];
        square && graph_.nodes[*square].type == "Pow") {
      Offer(graph_.nodes[*square], kNormRole);
      inside.insert(graph_.nodes[*square].Input(0));
    }
    std::vector<Node*> layers = {&mean};
    for (std::size_t i = 0; i < std::min(layers.size(), kMostLayers); ++i) {
      Offer(*layers[i], kNormRole);
      if (layers[i]->Output(0) == kNoTensor || !inside.insert(layers[i]->Output(0)).second)
        continue;
      for (const NodeId id : flow_.consumers[layers[i]->Output(0)]) {
        Node& reader = graph_.nodes[id];
        const auto is_inside = [&](TensorId one) {
          return !IsVariable(one) || inside.contains(one);
        };
        if (!IsProduct(reader.facts.kind) && reader.facts.kind != OperatorKind::kLayout &&
            std::ranges::all_of(reader.inputs, is_inside))
          layers.push_back(&reader);
      }
    }
  }

  // From each core to the projections on one side of it.
  void SpreadAttention(bool forwards) {
    IdVector<NodeId, bool> seen(graph_.nodes.size(), false);
    for (std::vector<NodeId> open = cores_; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      Node& layer = graph_.nodes[id];
      if (seen[id] || (!layer.facts.role.empty() && layer.facts.role != kAttentionRole)) continue;
      seen[id] = true;
      Offer(layer, kAttentionRole);
      if (HasWeights(layer)) continue;
      for (const TensorId tensor : forwards ? layer.outputs : layer.inputs) {
        if (!IsVariable(tensor)) continue;
        if (forwards) {
          open.insert(open.end(), flow_.consumers[tensor].begin(), flow_.consumers[tensor].end());
        } else if (const std::optional<NodeId> producer = flow_.producer[tensor]) {
          open.push_back(*producer);
        }
      }
    }
  }

  // By whether they come before the first norm or attention, after the last, or between.
  void MarkOtherWeights() {
    const auto is_inner = [&](NodeId id) {
      return IsOneOf(graph_.nodes[id].facts.role, {kNormRole, kAttentionRole});
    };
    IdVector<TensorId, bool> follows(graph_.tensors.size(), false), leads = follows;
    const auto any = [&](const IdVector<TensorId, bool>& marks, const std::vector<TensorId>& ids) {
      return std::ranges::any_of(ids, [&](TensorId id) { return IsVariable(id) && marks[id]; });
    };
    for (const NodeId id : flow_.order) {
      const bool is_after = is_inner(id) || any(follows, graph_.nodes[id].inputs);
      for (const TensorId output : graph_.nodes[id].outputs) follows[output] = is_after;
    }
    for (std::size_t i = flow_.order.size(); i-- > 0;) {
      Node& layer = graph_.nodes[flow_.order[i]];
      const bool is_before = any(leads, layer.outputs), is_after = any(follows, layer.inputs);
      for (const TensorId input : layer.inputs)
        leads[input] = leads[input] || is_before || is_inner(flow_.order[i]);
      if (HasWeights(layer))
        Offer(layer, !is_after ? kEmbeddingRole : (is_before ? kFeedForwardRole : kOutputRole));
      if (link::CommonType(layer.type).starts_with("Gather") && !IsVariable(layer.Input(0)) &&
          IsVariable(layer.Input(1)) && !is_after)
        Offer(layer, kEmbeddingRole);
    }
  }

  // A bias or an activation goes with what it follows. A residual sum mixes two roles.
  std::string_view RoleOfOperands(const Node& layer) const {
    std::set<std::string_view> roles;
    for (const TensorId input : layer.inputs) {
      if (!IsVariable(input)) continue;
      const std::optional<NodeId> producer = flow_.producer[input];
      roles.insert(producer ? std::string_view(graph_.nodes[*producer].facts.role) : kOtherRole);
    }
    return roles.size() == 1 && !IsOneOf(*roles.begin(), {"", kNormRole}) ? *roles.begin()
                                                                          : kOtherRole;
  }

  Graph& graph_;
  link::Dataflow flow_;
  std::vector<NodeId> cores_;
};

}  // namespace

bool IsSoftmax(const Node& layer) {
  return layer.facts.kind == OperatorKind::kNormalization &&
         Contains(AsciiLower(link::CommonType(layer.type)), "softmax");
}

void DeclareRoles(Graph& graph) {
  bool are_declared = false, may_attend = false;
  for (Node& layer : graph.nodes) {
    layer.facts.role = layer.Get<std::string>("role", "");
    are_declared = are_declared || !layer.facts.role.empty();
    may_attend = may_attend || IsSoftmax(layer) || layer.facts.kind == OperatorKind::kAttention;
  }
  if (are_declared || !may_attend) return;
  RolesByPlace by_place(graph);
  const auto is_called_attention = [](const Node& layer) {
    return IsSoftmax(layer) && RoleByName(layer) == kAttentionRole;
  };
  if (!by_place.has_attention() &&
      std::none_of(graph.nodes.begin(), graph.nodes.end(), is_called_attention))
    return;
  for (Node& layer : graph.nodes) layer.facts.role = RoleByName(layer);
  by_place.Declare();
}

}  // namespace opline
