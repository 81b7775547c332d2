#include "runtimes/onnxruntime/resolve/by_names.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "graph/dataflow.h"
#include "graph/operators.h"
#include "runtimes/onnxruntime/resolve/derived_names.h"

namespace opline::onnxruntime {
namespace {

using Types = std::vector<std::string_view>;
constexpr std::string_view kActivation = "activation";

// Which layers around its own a kind of step can have taken in.
struct Fusion {
  Types steps;
  Types keys;    // It has just one of these, by which it is found if its name is of no help.
  Types before;  // In any arrangement.
  Types after;   // A chain in this order, of which any may be absent.
};

const std::vector<Fusion>& Fusions() {
  static const std::vector<Fusion> fusions = {
      {{"Conv", "FusedConv", "NhwcFusedConv"},
       {},
       {"Pad"},
       {"Add", "BatchNormalization", "Mul", "Add", "Add", kActivation}},
      {{"Gemm", "FusedGemm"}, {}, {}, {"Add", kActivation}},
      {{"FusedMatMul"}, {}, {"Transpose"}, {"Div", "Mul"}},
      {{"QLinearConv", "QLinearMatMul", "QGemm", "QLinearAdd", "QLinearMul", "QLinearConcat",
        "QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearSigmoid", "QLinearSoftmax"},
       {},
       {"DequantizeLinear"},
       {"Relu", "Clip", "QuantizeLinear"}},
      {{"Gelu", "BiasGelu"}, {"Erf", "Gelu"}, {"Erf", "Div", "Mul", "Add"}, {"Add", "Mul", "Mul"}},
      {{"FastGelu"}, {"Tanh"}, {"Tanh", "Pow", "Mul", "Add"}, {"Add", "Mul", "Mul"}},
      {{"QuickGelu"}, {"Sigmoid"}, {"Sigmoid", "Mul"}, {"Mul"}},
      {{"LayerNormalization", "SimplifiedLayerNormalization", "SkipLayerNormalization",
        "SkipSimplifiedLayerNormalization", "EmbedLayerNormalization"},
       {"Sqrt", "LayerNormalization"},
       {"ReduceMean", "Sub", "Pow", "Add", "Sqrt", "Div", "Reciprocal", "Mul", "Gather"},
       {"Reciprocal", "Div", "Mul", "Mul", "Add"}},
      {{"Attention"},
       {"Softmax"},
       {"MatMul", "Add", "Reshape", "Transpose", "Div", "Mul"},
       {"MatMul", "Transpose", "Reshape"}},
  };
  return fusions;
}

Types::const_iterator Find(Types::const_iterator from, const Types& types, std::string_view type) {
  return std::find(from, types.end(),
                   link::IsActivation(type) && types.back() == kActivation ? kActivation : type);
}

bool Has(const Types& types, std::string_view type) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

bool HasScaffoldingName(const Step& step) {
  return (step.type == "Cast" && step.name.starts_with("Inserted")) ||
         (step.type == "Reshape" && step.name.starts_with("gemm_") &&
          !step.name.ends_with("_new_reshape"));
}

class NameLinker {
 public:
  NameLinker(Profile& profile, const Graph& graph, std::span<const StepId> steps)
      : graph_(graph), flow_(graph), taken_(graph.nodes.size(), false) {
    for (const StepId id : steps) steps_.push_back(&profile.steps[id]);
    for (const NodeId id : graph.subgraphs[kMainGraph].nodes) {
      if (graph.nodes[id].type != "Constant") by_index_.push_back(id);
    }
  }

  void Link() {
    const DerivedNames names(graph_, Graph());
    for (Step* step : steps_) LinkByName(names, *step);
    for (Step* step : steps_) ExtendToProduct(*step);
    for (const Fusion& fusion : Fusions()) LinkFusions(fusion);
    std::set<std::string_view> free_types;
    for (const NodeId id : flow_.order) {
      if (IsFree(id)) free_types.insert(graph_.nodes[id].type);
    }
    for (Step* step : steps_) {
      const Node* only = step->layers.size() == 1 ? &graph_.nodes[step->layers.front()] : nullptr;
      const bool is_same =
          only != nullptr && only->runtime_name == step->name && only->type == step->type;
      step->link = is_same ? Link::kExact : Link::kInferred;
      // A layout step may be one of the author's under a new name, unless all of those are found.
      if (step->layers.empty() && link::IsLayout(step->type) &&
          (HasScaffoldingName(*step) || !free_types.contains(step->type)))
        step->kind = StepKind::kInserted;
    }
  }

 private:
  // It has work to do in each run, and no step yet.
  bool IsFree(NodeId id) const {
    return !taken_[id] && flow_.nature[graph_.nodes[id].Output(0)] == link::Nature::kVariable;
  }

  void Take(NodeId layer, Step& step) {
    taken_[layer] = true;
    step.kind = StepKind::kLayer;
    step.layers.push_back(layer);
  }

  void LinkByName(const DerivedNames& names, Step& step) {
    if (HasScaffoldingName(step)) return;
    std::optional<NodeId> layer = step.parent ? std::nullopt : UnnamedLayer(step);
    if (!layer) layer = names.FindNode(step.name, step.type, kMainGraph);
    if (layer && (!link::IsLayout(step.type) || link::IsLayout(graph_.nodes[*layer].type)))
      Take(*layer, step);
  }

  // The profiler calls a node without a name after its type and index. Constants have no index.
  std::optional<NodeId> UnnamedLayer(const Step& step) const {
    std::string_view rest = step.name;
    const auto index =
        RemovePrefix(rest, step.type + "_") ? ParseNumber<std::size_t>(rest) : std::nullopt;
    if (!index || *index >= by_index_.size()) return std::nullopt;
    const Node& layer = graph_.nodes[by_index_[*index]];
    return layer.name.empty() && layer.type == step.type ? std::optional(by_index_[*index])
                                                         : std::nullopt;
  }

  // A fused convolution can be named after the activation that ends it.
  void ExtendToProduct(Step& step) {
    constexpr std::size_t kLongestEpilogue = 6;
    const bool may_be_own = Contains(step.name, "_bn_nchwc") || Contains(step.name, "_mul_nchwc");
    if (step.layers.empty() || !link::IsProduct(step.type) || may_be_own) return;
    std::vector<NodeId> chain = step.layers;
    while (!link::IsProduct(graph_.nodes[chain.back()].type)) {
      const std::optional<NodeId> producer = FreeProducer(graph_.nodes[chain.back()]);
      if (!producer || chain.size() > kLongestEpilogue) return;
      chain.push_back(*producer);
    }
    for (const NodeId layer : std::span(chain).subspan(1)) Take(layer, step);
  }

  std::optional<NodeId> FreeProducer(const Node& layer) const {
    for (const TensorId input : layer.inputs) {
      const std::optional<NodeId> producer = graph_.tensors[input].producer;
      if (producer && IsFree(*producer)) return producer;
    }
    return std::nullopt;
  }

  void LinkFusions(const Fusion& fusion) {
    std::vector<Step*> nameless;
    // Backwards, since of two convolutions that meet in a sum only the later can have added.
    for (auto next = steps_.rbegin(); next != steps_.rend(); ++next) {
      Step* step = *next;
      if (!Has(fusion.steps, step->type)) continue;
      if (step->layers.empty()) {
        nameless.push_back(step);
      } else if (step->type == "Conv" || step->type != graph_.nodes[step->layers.front()].type) {
        // Only a convolution keeps its type when it takes others in.
        Grow(fusion, *step);
      }
    }
    std::reverse(nameless.begin(), nameless.end());
    const std::vector<NodeId> keys = KeysInSequence(fusion);
    if (keys.size() != nameless.size()) return;
    for (std::size_t i = 0; i < keys.size(); ++i) Take(keys[i], *nameless[i]);
    for (Step* step : nameless) Grow(fusion, *step);
  }

  // Empty unless each depends on the one before, so that they can run in no other order.
  std::vector<NodeId> KeysInSequence(const Fusion& fusion) const {
    std::vector<NodeId> keys;
    IdVector<TensorId, std::size_t> keys_before(graph_.tensors.size(), 0);
    for (const NodeId id : flow_.order) {
      const Node& layer = graph_.nodes[id];
      std::size_t count = 0;
      for (const TensorId input : layer.inputs) count = std::max(count, keys_before[input]);
      if (IsFree(id) && Has(fusion.keys, layer.type)) {
        if (count++ < keys.size()) return {};
        keys.push_back(id);
      }
      for (const TensorId output : layer.outputs) {
        if (output != kNoTensor) keys_before[output] = count;
      }
    }
    return keys;
  }

  // The only layer that reads the values of the layer's result.
  std::optional<NodeId> OnlyReader(NodeId layer) const {
    std::optional<NodeId> only;
    for (const NodeId reader : flow_.consumers[graph_.nodes[layer].Output(0)]) {
      if (flow_.nature[graph_.nodes[reader].Output(0)] != link::Nature::kVariable) continue;
      if (only && only != reader) return std::nullopt;
      only = reader;
    }
    return only;
  }

  void Grow(const Fusion& fusion, Step& step) {
    auto allowed = fusion.after.begin();
    for (auto next = OnlyReader(step.layers.front()); next && IsFree(*next);
         next = OnlyReader(*next)) {
      allowed = Find(allowed, fusion.after, graph_.nodes[*next].type);
      if (allowed++ == fusion.after.end()) break;
      Take(*next, step);
    }
    for (std::size_t i = 0; i < step.layers.size(); ++i) {
      for (const TensorId input : graph_.nodes[step.layers[i]].inputs) {
        const std::optional<NodeId> producer = graph_.tensors[input].producer;
        if (producer && IsFree(*producer) && Has(fusion.before, graph_.nodes[*producer].type))
          Take(*producer, step);
      }
    }
  }

  const Graph& graph_;
  const link::Dataflow flow_;
  IdVector<NodeId, bool> taken_;
  std::vector<Step*> steps_;
  std::vector<NodeId> by_index_;
};

}  // namespace

void LinkByNames(Profile& profile, const Graph& graph, std::span<const StepId> steps) {
  NameLinker(profile, graph, steps).Link();
}

}  // namespace opline::onnxruntime
