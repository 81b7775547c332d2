#include "analysis/diff/match_layers.h"

#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline {
namespace {

using link::Nature;
using Layers = std::array<std::vector<NodeId>, 2>;

// Without what a quantizer adds.
std::string_view PlainName(std::string_view name) {
  for (const std::string_view suffix :
       {"_DequantizeLinear_Output", "_output_quantized", "_quantized", "_quant"})
    RemoveSuffix(name, suffix);
  return name;
}

std::string PlainType(std::string_view type) {
  RemovePrefix(type, "QLinear");
  RemoveSuffix(type, "Integer");
  return IsOneOf(type, {"Gemm", "QGemm", "MatMulNBits"}) ? "MatMul" : std::string(type);
}

class Matcher {
 public:
  Matcher(const std::array<const Graph*, 2>& graphs,
          const std::array<const link::Dataflow*, 2>& flows)
      : graphs_(graphs), flows_(flows) {
    for (const int side : {0, 1}) {
      matches_[side] = IdVector<NodeId, std::optional<NodeId>>(graphs[side]->nodes.size());
      for (const NodeId id : graphs[side]->nodes.ids()) all_[side].push_back(id);
    }
  }

  LayerMatches Match() && {
    const auto is_alike = [](const Node& a, const Node& b) {
      return a.name == b.name && a.type == b.type;
    };
    if (std::equal(graphs_[0]->nodes.begin(), graphs_[0]->nodes.end(), graphs_[1]->nodes.begin(),
                   graphs_[1]->nodes.end(), is_alike)) {
      for (const NodeId id : all_[0]) matches_[0][id] = matches_[1][id] = id;
      return std::move(matches_);
    }
    // A block that is added or removed renumbers the later ones, so shapes go before numbers.
    for (const bool without_digits : {false, true}) {
      const auto key = [&](int side, NodeId id) {
        std::string name = Name(side, id);
        if (name.empty() || IsNumbered(name)) return std::string();
        if (without_digits) std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
        return name + " " + Signature(side, id);
      };
      Pair(all_, key, without_digits);
    }
    for (const Key key : {&Matcher::Name, &Matcher::WeightName, &Matcher::OutputName}) {
      Pair(all_, [&](int side, NodeId id) {
        const std::string name = (this->*key)(side, id);
        return IsNumbered(name) ? "" : name;
      });
    }
    Spread(&Matcher::Signature);
    Pair(all_, std::bind_front(&Matcher::Signature, this), true);
    Spread(&Matcher::Type);
    for (const Key key : {&Matcher::Name, &Matcher::OutputName}) {
      Pair(all_, [&](int side, NodeId id) {
        const std::string name = (this->*key)(side, id);
        return name.empty() ? "" : Type(side, id) + " " + name;
      });
    }
    // A trace without its model's file has no edges to follow, but may have the operators' indices.
    if (graphs_[0]->format.empty() || graphs_[1]->format.empty())
      Pair(all_, std::bind_front(&Matcher::PlaceAndKind, this));
    return std::move(matches_);
  }

 private:
  using Key = std::string (Matcher::*)(int side, NodeId id) const;

  const Node& At(int side, NodeId id) const { return graphs_[side]->nodes[id]; }
  bool IsVariable(int side, TensorId id) const {
    return flows_[side]->nature[id] == Nature::kVariable;
  }

  std::string Name(int side, NodeId id) const { return std::string(PlainName(At(side, id).name)); }
  std::string Type(int side, NodeId id) const { return PlainType(At(side, id).type); }
  std::string PlaceAndKind(int side, NodeId id) const {
    const OperatorKind kind = link::KindOf(At(side, id).type);
    if (kind == OperatorKind::kOther) return "";
    return graphs_[side]->Address(id) + " " + std::to_string(static_cast<int>(kind));
  }
  std::string OutputName(int side, NodeId id) const {
    if (link::IsQuantization(At(side, id).type)) return "";
    return std::string(PlainName(graphs_[side]->tensors[At(side, id).Output(0)].name));
  }
  std::string WeightName(int side, NodeId id) const {
    const Node& layer = At(side, id);
    const TensorId weight = layer.Input(layer.type.starts_with("QLinear") ? 3 : 1);
    if (!IsProduct(layer.facts.kind) || IsVariable(side, weight)) return "";
    return std::string(PlainName(graphs_[side]->tensors[weight].name));
  }
  std::string Signature(int side, NodeId id) const {
    const Node& layer = At(side, id);
    std::string signature = Type(side, id);
    const TensorId weight = IsProduct(layer.facts.kind)
                                ? layer.Input(layer.type.starts_with("QLinear") ? 3 : 1)
                                : kNoTensor;
    for (const TensorId tensor : {weight, layer.Output(0)})
      signature += " " + ShapeText(graphs_[side]->tensors[tensor].type.shape.value_or(Shape()));
    return signature;
  }

  // Pairs the free layers whose key is unique on both sides or, `in_order`, equally frequent.
  void Pair(const Layers& layers, const std::function<std::string(int, NodeId)>& key_of,
            bool in_order = false) {
    std::map<std::string, Layers> by_key;
    for (const int side : {0, 1}) {
      for (const NodeId id : layers[side]) {
        if (!matches_[side][id]) by_key[key_of(side, id)][side].push_back(id);
      }
    }
    by_key.erase("");
    for (const auto& [key, alike] : by_key) {
      if (alike[0].size() != alike[1].size() || (alike[0].size() > 1 && !in_order)) continue;
      for (std::size_t i = 0; i < alike[0].size(); ++i) {
        matches_[0][alike[0][i]] = alike[1][i];
        matches_[1][alike[1][i]] = alike[0][i];
        found_.push_back(alike[0][i]);
      }
    }
  }

  // The layers that read or write the tensors, looking through quantization that one side lacks.
  std::vector<NodeId> Neighbours(int side, std::vector<TensorId> tensors, bool readers) const {
    std::vector<NodeId> found;
    for (std::size_t i = 0; i < tensors.size() && i < graphs_[side]->tensors.size(); ++i) {
      if (!IsVariable(side, tensors[i])) continue;
      std::vector<NodeId> next;
      if (readers) next = flows_[side]->consumers[tensors[i]];
      if (const auto producer = graphs_[side]->tensors[tensors[i]].producer; producer && !readers)
        next = {*producer};
      for (const NodeId id : next) {
        const Node& layer = At(side, id);
        if (matches_[side][id] || !link::IsQuantization(layer.type)) {
          found.push_back(id);
        } else {
          tensors.push_back(readers ? layer.Output(0) : layer.Input(0));
        }
      }
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // From the graphs' ends and from every pair so far, to the pairs beside them.
  void Spread(Key key) {
    const auto beside = [&](const std::vector<TensorId>& a, const std::vector<TensorId>& b,
                            bool readers) {
      Pair({Neighbours(0, a, readers), Neighbours(1, b, readers)}, std::bind_front(key, this),
           true);
    };
    const Subgraph &a = graphs_[0]->subgraphs[kMainGraph], &b = graphs_[1]->subgraphs[kMainGraph];
    beside(a.inputs, b.inputs, true);
    beside(a.outputs, b.outputs, false);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
    for (std::size_t i = 0; i < found_.size(); ++i) {
      const Node &from = At(0, found_[i]), &to = At(1, matches_[0][found_[i]].value_or(NodeId()));
      beside(from.outputs, to.outputs, true);
      beside(from.inputs, to.inputs, false);
    }
  }

  std::array<const Graph*, 2> graphs_;
  std::array<const link::Dataflow*, 2> flows_;
  Layers all_;
  LayerMatches matches_;
  std::vector<NodeId> found_;  // The first graph's matched layers.
};

}  // namespace

bool IsNumbered(std::string_view name) {
  static const RE2 pattern(R"([A-Za-z]?\d+|(node_|[a-z]+::)?[A-Za-z0-9]*[_#.]\d+)", RE2::Latin1);
  return RE2::FullMatch(name, pattern);
}

LayerMatches MatchLayers(const std::array<const Graph*, 2>& graphs,
                         const std::array<const link::Dataflow*, 2>& flows) {
  return Matcher(graphs, flows).Match();
}

}  // namespace opline
