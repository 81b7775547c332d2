#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/findings/rules.h"
#include "base/amounts.h"
#include "base/strings.h"
#include "graph/operators.h"

namespace opline::findings {
namespace {

std::set<TensorId> OverridableWeights(const Context& context) {
  const Graph& graph = context.model.graph;
  std::set<TensorId> weights;
  if (!context.model.inputs_override_weights) return weights;
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
    if (graph.tensors[id].is_initializer) weights.insert(id);
  }
  // Single values alone are options with a default.
  const auto is_single = [&](TensorId id) {
    return ElementCount(graph.tensors[id].type.shape.value_or(Shape())) == 1;
  };
  if (std::all_of(weights.begin(), weights.end(), is_single)) weights.clear();
  return weights;
}

bool ReadsAny(const Node* layer, const std::set<TensorId>& tensors) {
  return layer != nullptr && std::any_of(layer->inputs.begin(), layer->inputs.end(),
                                         [&](TensorId id) { return tensors.contains(id); });
}

// What the layer could have been fused into: a product that nothing else reads, perhaps past a
// norm.
const Node* ProductBefore(const Context& context, const Node& layer) {
  const Node* producer = context.Producer(layer);
  if (producer == nullptr || context.flow.consumers[layer.Input(0)].size() != 1) return nullptr;
  if (producer->type == "BatchNormalization" && layer.type != producer->type)
    return ProductBefore(context, *producer);
  return IsProduct(producer->facts.kind) ? producer : nullptr;
}

bool IsLeftBehindProduct(const Context& context, const Node& layer) {
  if (!IsOneOf(layer.type, {"BatchNormalization", "Relu", "LeakyRelu", "Clip"})) return false;
  const Node* product = ProductBefore(context, layer);
  return product != nullptr && product->type == "Conv";
}

// The layers of a formula that has an operator of its own, found from the one that gives it away.
struct Formula {
  std::string_view name;
  std::string_view key;
  std::initializer_list<std::string_view> parts;
};

std::set<NodeId> LayersOfFormula(const Context& context, NodeId key, const Formula& formula) {
  constexpr std::size_t kLongest = 10;
  const Graph& graph = context.model.graph;
  std::set<NodeId> found = {key};
  for (std::vector<NodeId> open = {key}; !open.empty() && found.size() < kLongest;) {
    const Node& layer = graph.nodes[open.front()];
    open.erase(open.begin());
    std::vector<NodeId> next = context.flow.consumers[layer.Output(0)];
    if (const auto producer = graph.tensors[layer.Input(0)].producer) next.push_back(*producer);
    for (const NodeId id : next) {
      if (IsOneOf(graph.nodes[id].type, formula.parts) && found.insert(id).second)
        open.push_back(id);
    }
  }
  return found;
}

bool IsQuantized(const Step& step) { return step.multiplies_integers; }

bool IsConversion(const Step& step) {
  return IsOneOf(step.type, {"QuantizeLinear", "DequantizeLinear"});
}

// The rows from each Dequantize that runs, up to the Quantize that ends its island.
std::set<const Row*> RowsBetweenConversions(const Context& context) {
  const Graph& graph = context.model.graph;
  const auto runs_alone = [&](NodeId id, std::string_view type) {
    const Row* row = context.RowOf(id);
    return graph.nodes[id].type == type && row != nullptr &&
           context.HasStep(*row, [&](const Step& step) { return step.type == type; });
  };
  const auto is_integer = [&](NodeId id) {
    return context.RowOf(id) != nullptr && context.HasStep(*context.RowOf(id), IsQuantized);
  };
  IdVector<NodeId, bool> after(graph.nodes.size(), false), before(graph.nodes.size(), false);
  for (const NodeId id : context.flow.order) {
    const Node& layer = graph.nodes[id];
    after[id] = after[id] || (runs_alone(id, "DequantizeLinear") &&
                              context.flow.nature[layer.Input(0)] == link::Nature::kVariable);
    if (!after[id] || layer.type == "QuantizeLinear") continue;
    for (const NodeId reader : context.flow.consumers[layer.Output(0)])
      after[reader] = after[reader] || !is_integer(reader);
  }
  std::set<const Row*> rows;
  for (auto id = context.flow.order.rbegin(); id != context.flow.order.rend(); ++id) {
    const Node& layer = graph.nodes[*id];
    if (!after[*id] || !(before[*id] || runs_alone(*id, "QuantizeLinear"))) continue;
    if (const Row* row = context.RowOf(*id)) rows.insert(row);
    if (layer.type == "DequantizeLinear") continue;
    for (const TensorId input : layer.inputs) {
      if (const auto producer = graph.tensors[input].producer) before[*producer] = true;
    }
  }
  return rows;
}

}  // namespace

std::optional<Finding> InitializersAsInputs(const Context& context) {
  const std::set<TensorId> weights = OverridableWeights(context);
  if (weights.empty()) return std::nullopt;
  const Suspects unfolded = context.Where([&](const Row& row) {
    const Node* layer = context.MainLayer(row);
    if (layer == nullptr) return false;
    if (context.flow.nature[layer->Output(0)] == link::Nature::kConstant) return true;
    return IsLeftBehindProduct(context, *layer) &&
           (ReadsAny(layer, weights) || ReadsAny(ProductBefore(context, *layer), weights));
  });
  const Suspects unpacked = context.Where([&](const Row& row) {
    const Node* layer = context.MainLayer(row);
    return ReadsAny(layer, weights) && IsProduct(layer->facts.kind);
  });
  // Products on packed weights commonly take about half the time.
  const double gain = unfolded.ns + unpacked.ns / 2;
  if (gain < 0.02 * context.typical_wall_ns) return std::nullopt;
  std::string message = fmt::format(
      "{} also listed as graph inputs, so the runtime cannot treat them as constants. Products on "
      "weights that it could not pack take {}",
      weights.size() == 1 ? "1 initializer is" : fmt::format("{} initializers are", weights.size()),
      unpacked.TimeText());
  if (!unfolded.rows.empty())
    message += fmt::format(", and {} that it could not fold or fuse {}",
                           Count(unfolded.rows.size(), "layer"), unfolded.TimeText());
  std::vector<NodeId> layers = unpacked.layers();
  for (const NodeId layer : unfolded.layers()) layers.push_back(layer);
  return Finding{
      "initializers-as-inputs", message + ".",
      "Remove them from the inputs: 'opline tune MODEL -o FILE' does so, and measures it.", gain,
      layers};
}

std::optional<Finding> LayoutChurn(const Context& context) {
  const Suspects moves = context.Where([&](const Row& row) {
    return context.HasStep(row, [](const Step& step) {
      return step.type == "Transpose" || step.type.starts_with("Reorder");
    });
  });
  // One at each end of a network is the usual price.
  if (moves.rows.size() <= 2 || moves.share < 0.1) return std::nullopt;
  std::vector<NodeId> layers;
  std::size_t inserted = 0;
  for (const Row* row : moves.rows) {
    const std::vector<NodeId>& concerned = context.profile.steps[row->steps.front()].layers;
    if (!concerned.empty()) layers.push_back(concerned.front());
    inserted += row->kind == StepKind::kInserted ? 1 : 0;
  }
  return Finding{"layout-churn",
                 fmt::format("{} changes of layout take {}; the runtime added {} of them.",
                             moves.rows.size(), moves.TimeText(), inserted),
                 2 * inserted > moves.rows.size()
                     ? "Replace the operators beside them that lack the runtime's layout, or let "
                       "'opline tune' try a lower optimization level."
                     : "Keep the model in one layout, and transpose only at its ends.",
                 moves.ns / 2, layers};
}

std::optional<Finding> BackendFallback(const Context& context) {
  const auto is_copy = [&](const Row& row) {
    return context.HasStep(row, [](const Step& step) {
      return step.type.starts_with("Memcpy") || step.type.starts_with("CopyMem");
    });
  };
  const auto does_work = [&](const Row& row) {
    return row.backend_class != BackendClass::kUnknown && row.kind != StepKind::kInserted &&
           !is_copy(row) && !row.steps.empty();
  };
  const Row* best = nullptr;
  for (const Row& row : context.rows) {
    if (does_work(row) && (best == nullptr || row.backend_class > best->backend_class)) best = &row;
  }
  if (best == nullptr) return std::nullopt;
  // Runtimes keep arithmetic on shapes on the processor by design.
  const Suspects fallen = context.Where([&](const Row& row) {
    const Node* layer = context.MainLayer(row);
    const bool is_on_shapes =
        layer != nullptr && context.flow.nature[layer->Output(0)] == link::Nature::kShape;
    return does_work(row) && row.backend_class < best->backend_class && !is_on_shapes;
  });
  const Suspects copies = context.Where(is_copy);
  if (fallen.rows.empty() || fallen.share + copies.share < 0.05) return std::nullopt;
  std::set<std::string> types;
  for (const Row* row : fallen.rows) types.insert(row->type.empty() ? row->name : row->type);
  while (types.size() > 6) types.erase(std::prev(types.end()));
  return Finding{
      "backend-fallback",
      fmt::format("{} ({}) ran on {} instead of {}, taking {}{}.",
                  Count(fallen.rows.size(), "layer"), Join(types, ", "),
                  fallen.rows.front()->backend, best->backend, fallen.TimeText(),
                  copies.rows.empty() ? "" : "; copies between backends take " + copies.TimeText()),
      fmt::format("Replace these with operators, data types and attributes that {} supports, or "
                  "move them to the model's end.",
                  best->backend),
      (fallen.ns + copies.ns) / 2, fallen.layers()};
}

std::optional<Finding> FloatIslands(const Context& context) {
  if (context.Where([&](const Row& row) { return context.HasStep(row, IsQuantized); }).rows.empty())
    return std::nullopt;
  const std::set<const Row*> between = RowsBetweenConversions(context);
  const Suspects conversions = context.Where(
      [&](const Row& row) { return between.contains(&row) && context.HasStep(row, IsConversion); });
  const Suspects floats = context.Where([&](const Row& row) {
    const Node* layer = context.MainLayer(row);
    if (layer == nullptr || context.HasStep(row, IsQuantized) || context.HasStep(row, IsConversion))
      return false;
    return between.contains(&row) ||
           (IsProduct(layer->facts.kind) &&
            context.flow.nature[layer->Input(1)] == link::Nature::kConstant);
  });
  if (floats.rows.empty() || floats.share + conversions.share < 0.1) return std::nullopt;
  return Finding{
      "float-islands",
      fmt::format(
          "{} of this quantized model ran in floating point, taking {}{}.",
          Count(floats.rows.size(), "layer"), floats.TimeText(),
          conversions.rows.empty() ? "" : "; converting for them takes " + conversions.TimeText()),
      "Quantize these too, or replace them with operators that the runtime has in integers.",
      conversions.ns + floats.ns / 2, floats.layers()};
}

std::optional<Finding> UnfusedPattern(const Context& context) {
  const std::set<TensorId> weights = OverridableWeights(context);
  const Formula layer_norm{
      "LayerNormalization", "Sqrt", {"ReduceMean", "Sub", "Pow", "Div", "Add"}};
  const Formula gelu{"Gelu", "Erf", {"Div", "Mul", "Add"}};
  std::map<const Row*, std::string> patterns;
  for (const Row& row : context.rows) {
    const Node* layer = context.MainLayer(row);
    if (layer == nullptr || context.HasStep(row, IsQuantized)) continue;
    // Where overridable weights are the cause, that finding has them.
    if (IsLeftBehindProduct(context, *layer) && !ReadsAny(layer, weights) &&
        !ReadsAny(ProductBefore(context, *layer), weights))
      patterns[&row] = "Conv then " + layer->type;
    for (const Formula* formula : {&layer_norm, &gelu}) {
      if (!context.HasStep(row, [&](const Step& step) { return step.type == formula->key; }))
        continue;
      const std::set<NodeId> parts = LayersOfFormula(context, row.layers.front(), *formula);
      const auto has = [&](std::string_view type) {
        return std::any_of(parts.begin(), parts.end(),
                           [&](NodeId id) { return context.model.graph.nodes[id].type == type; });
      };
      if (!(formula == &gelu ? has("Add") && has("Mul")
                             : has("ReduceMean") && has("Sub") && has("Pow") && has("Div")))
        continue;
      for (const NodeId part : parts) {
        const Row* holder = context.RowOf(part);
        if (holder != nullptr && holder->layers.front() == part)
          patterns[holder] = std::string(formula->name) + " spelt out";
      }
    }
  }
  const Suspects apart = context.Where([&](const Row& row) { return patterns.contains(&row); });
  if (apart.share < 0.05) return std::nullopt;
  std::set<std::string> kinds;
  for (const auto& [row, kind] : patterns) kinds.insert(kind);
  return Finding{
      "unfused-pattern",
      fmt::format("{} that can be fused ran alone ({}), taking {}.",
                  Count(apart.rows.size(), "layer"), Join(kinds, "; "), apart.TimeText()),
      "Switch on the runtime's optimizations, keep their inner tensors out of the model's outputs, "
      "or export with an operator set that has the fused form.",
      apart.ns / 2, apart.layers()};
}

}  // namespace opline::findings
