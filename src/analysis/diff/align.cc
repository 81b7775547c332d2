#include "analysis/diff/align.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/diff/replacements.h"
#include "analysis/diff/shared_modules.h"
#include "graph/operators.h"

namespace opline {
namespace {

// Equal for layers that do the same. Integer constants are arguments, such as axes and strides.
std::string DescribeWork(const Graph& graph, const Node& layer) {
  std::string text = layer.type;
  for (const auto* tensors : {&layer.inputs, &layer.outputs}) {
    for (const TensorId id : *tensors) {
      const Tensor& tensor = graph.tensors[id];
      text += " " + tensor.type.data_type + ShapeText(tensor.type.shape.value_or(Shape()));
      if (tensor.values && tensor.type.data_type == "int64")
        text += fmt::format("{}", *tensor.values);
    }
  }
  std::set<std::string> attributes;
  for (const Attribute& attribute : layer.attributes) {
    std::visit(
        [&]<typename T>(const T& value) {
          if constexpr (!std::is_same_v<T, std::monostate> && !std::is_same_v<T, TensorId>)
            attributes.insert(fmt::format("{}={}", attribute.name, value));
        },
        attribute.value);
  }
  return fmt::format("{} {}", text, fmt::join(attributes, " "));
}

class Aligner {
 public:
  Aligner(const CountedRuns& a, const CountedRuns& b)
      : samples_{&a, &b},
        graphs_{&a.model().graph, &b.model().graph},
        flows_{link::Dataflow(*graphs_[0]), link::Dataflow(*graphs_[1])},
        matches_(MatchLayers(graphs_, {&flows_[0], &flows_[1]})) {
    for (const int side : {0, 1}) {
      for (const Row& row : samples_[side]->rows()) {
        by_id_[side][row.id] = entries_.size();
        if (row.kind == StepKind::kLayer) {
          for (const NodeId layer : row.layers) holders_[side][layer].push_back(entries_.size());
        }
        entries_.push_back({side, &row, entries_.size()});
      }
    }
  }

  Alignment Align() && {
    const std::optional<SharedModules> modules =
        AreOfOneForm() ? std::nullopt : SharedModules::Of(graphs_);
    modules ? JoinByModule(*modules) : JoinByLayer();
    Alignment alignment;
    std::map<std::size_t, std::size_t> positions;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const auto [position, is_new] = positions.try_emplace(Root(i), alignment.groups.size());
      if (is_new) alignment.groups.emplace_back();
      RowGroup& group = alignment.groups[position->second];
      group.rows[entries_[i].side].push_back(entries_[i].row);
      group.is_shared = group.is_shared || entries_[i].is_shared;
    }
    for (RowGroup& group : alignment.groups) Finish(group);
    for (const int side : {0, 1}) {
      if (graphs_[1 - side]->nodes.empty()) continue;
      for (const NodeId layer : graphs_[side]->nodes.ids()) {
        const Node& node = graphs_[side]->nodes[layer];
        const bool is_shared = modules ? modules->IsShared(modules->PathOf(side, node))
                                       : matches_[side][layer].has_value();
        if (!is_shared && !IsScaffolding(side, layer) && !IsRescaling(side, layer))
          alignment.layers_only_in[side].push_back(layer);
      }
    }
    if (!modules) alignment.resized = FindResized();
    return alignment;
  }

 private:
  struct Entry {
    int side;
    const Row* row;
    std::size_t parent;
    bool is_shared = false;
  };

  std::vector<std::array<NodeId, 2>> FindResized() const {
    const auto elements = [&](int side, NodeId layer) {
      const Graph& graph = *graphs_[side];
      const std::optional<Shape>& shape = graph.tensors[graph.nodes[layer].Output(0)].type.shape;
      return shape && !IsScaffolding(side, layer) ? ElementCount(*shape) : std::nullopt;
    };
    std::vector<std::array<NodeId, 2>> resized;
    for (const NodeId layer : flows_[0].order) {
      const std::optional<NodeId> match = matches_[0][layer];
      if (!match) continue;
      const auto ours = elements(0, layer), theirs = elements(1, *match);
      if (ours && theirs && ours != theirs) resized.push_back({layer, *match});
    }
    return resized;
  }

  std::size_t Root(std::size_t i) {
    while (entries_[i].parent != i) i = entries_[i].parent = entries_[entries_[i].parent].parent;
    return i;
  }
  void Join(std::size_t a, std::size_t b) { entries_[Root(a)].parent = Root(b); }

  // Many rows can list one of these, which would tie them all together.
  bool IsScaffolding(int side, NodeId id) const {
    const Node& layer = graphs_[side]->nodes[id];
    const bool is_fixed = !layer.inputs.empty() && !layer.outputs.empty() &&
                          flows_[side].nature[layer.Output(0)] != link::Nature::kVariable;
    return is_fixed || layer.type == "Constant" || link::IsQuantization(layer.type) ||
           graphs_[side]->IsCall(id);
  }

  // The Cast and Mul with which a quantizer turns an integer product into floats.
  bool IsRescaling(int side, NodeId id) const {
    const Graph& graph = *graphs_[side];
    for (int depth = 0;
         depth < 2 && (graph.nodes[id].type == "Mul" || graph.nodes[id].type == "Cast"); ++depth) {
      const std::optional<NodeId> producer = graph.tensors[graph.nodes[id].Input(0)].producer;
      if (!producer) return false;
      id = *producer;
      if (graph.nodes[id].type.ends_with("Integer") ||
          graph.nodes[id].type == "DynamicQuantizeLinear")
        return true;
    }
    return false;
  }

  void JoinByLayer() {
    for (std::size_t i = 0; i < entries_.size(); ++i) JoinCounterparts(i);
    for (const Replacement& one : FindReplacements(graphs_, {&flows_[0], &flows_[1]}, matches_))
      JoinReplacement(one);
    for (std::size_t i = 0; i < entries_.size(); ++i) JoinServed(i);
  }

  // A decomposed export has other operators than its model, even in the same format.
  bool AreOfOneForm() const {
    if (graphs_[0]->format != graphs_[1]->format) return false;
    std::size_t products = 0, matched = 0;
    for (const NodeId id : graphs_[0]->nodes.ids()) {
      if (!IsProduct(graphs_[0]->nodes[id].facts.kind)) continue;
      ++products;
      matched += matches_[0][id] ? 1 : 0;
    }
    return 2 * matched >= products;
  }

  void JoinByModule(const SharedModules& modules) {
    // A module's own code is no part of what its operators take.
    std::map<std::pair<std::string_view, bool>, std::size_t> first_in;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const auto [side, row, parent, is_shared] = entries_[i];
      if (row->serves && by_id_[side].contains(*row->serves))
        Join(i, by_id_[side].at(*row->serves));
      if (row->kind != StepKind::kLayer) continue;
      for (const NodeId id : row->layers) {
        const Node& layer = graphs_[side]->nodes[id];
        const bool is_minor = IsScaffolding(side, id) || link::IsLayout(layer.type);
        if (is_minor && id != row->layers.front()) continue;
        const std::string_view path = modules.PathOf(side, layer);
        const bool is_glue = row->operator_kind == OperatorKind::kNoOp;
        const std::size_t first = first_in.try_emplace({path, is_glue}, i).first->second;
        Join(i, first);
        entries_[i].is_shared = entries_[i].is_shared ||
                                (is_glue ? entries_[first].side != side : modules.IsShared(path));
      }
      if (!entries_[i].is_shared) JoinFoldedNorm(i);
    }
  }

  // An exporter folds it into the product before it, and keeps no trace of its module.
  void JoinFoldedNorm(std::size_t i) {
    const int side = entries_[i].side;
    const Graph& graph = *graphs_[side];
    const Node& norm = graph.nodes[entries_[i].row->layers.front()];
    const std::optional<NodeId> producer = graph.tensors[norm.Input(0)].producer;
    if (norm.facts.kind != OperatorKind::kNormalization || !producer ||
        !IsProduct(graph.nodes[*producer].facts.kind))
      return;
    for (const std::size_t holder : holders_[side][*producer]) Join(i, holder);
  }

  void JoinCounterparts(std::size_t i) {
    const auto [side, row, parent, is_shared] = entries_[i];
    if (row->kind != StepKind::kLayer) return JoinByName(i);
    for (const NodeId layer : row->layers) {
      const std::optional<NodeId> match = matches_[side][layer];
      const bool is_minor =
          IsScaffolding(side, layer) || link::IsLayout(graphs_[side]->nodes[layer].type);
      if (!match || (is_minor && layer != row->layers.front())) continue;
      entries_[i].is_shared = true;
      const std::vector<std::size_t>& holders = holders_[1 - side][*match];
      // If it leads a row over there too, the rows that merely list it are not its counterparts.
      const auto led = std::find_if(holders.begin(), holders.end(), [&](std::size_t other) {
        return entries_[other].row->layers.front() == *match;
      });
      for (const std::size_t other : holders) {
        if (!is_minor || led == holders.end() || other == *led) Join(i, other);
      }
    }
  }

  void JoinReplacement(const Replacement& replacement) {
    std::optional<std::size_t> first;
    for (const int side : {0, 1}) {
      for (const NodeId layer : replacement[side]) {
        if (IsConversion(side, layer) || link::IsLayout(graphs_[side]->nodes[layer].type)) continue;
        for (const std::size_t holder : holders_[side][layer])
          Join(holder, *(first = first.value_or(holder)));
      }
    }
  }

  // A profile without a graph has only the names of its steps.
  void JoinByName(std::size_t i) {
    const auto [side, row, parent, is_shared] = entries_[i];
    if (row->serves && by_id_[side].contains(*row->serves)) return;
    if (by_name_[1 - side].empty()) {
      for (const auto& [id, other] : by_id_[1 - side])
        by_name_[1 - side].try_emplace(entries_[other].row->name, other);
    }
    if (const auto found = by_name_[1 - side].find(row->name); found != by_name_[1 - side].end())
      Join(i, found->second);
  }

  // What only converts a layer's operands is part of that layer's price.
  void JoinServed(std::size_t i) {
    const auto [side, row, parent, is_shared] = entries_[i];
    if (row->serves && by_id_[side].contains(*row->serves))
      return Join(i, by_id_[side].at(*row->serves));
    if (row->kind != StepKind::kLayer || is_shared) return;
    const NodeId layer = row->layers.front();
    if (!IsConversion(side, layer)) return JoinAbsorber(i);
    const bool looks_ahead = link::IsQuantization(graphs_[side]->nodes[layer].type) ||
                             graphs_[side]->nodes[layer].type == "Cast";
    std::vector<std::size_t> served =
        RowsBeside(side, layer, looks_ahead && !IsRescaling(side, layer));
    if (served.empty()) served = RowsBeside(side, layer, !looks_ahead || IsRescaling(side, layer));
    for (const std::size_t other : served) Join(i, other);
  }

  // A converter that folds a layer into the one before leaves that one with its result's name.
  void JoinAbsorber(std::size_t i) {
    constexpr int kLongestFold = 3;
    const int side = entries_[i].side;
    const Graph &graph = *graphs_[side], &other = *graphs_[1 - side];
    NodeId id = entries_[i].row->layers.front();
    const std::string& result = graph.tensors[graph.nodes[id].Output(0)].name;
    for (int depth = 0; depth < kLongestFold && !matches_[side][id]; ++depth)
      id = graph.tensors[graph.nodes[id].Input(0)].producer.value_or(id);
    const std::optional<NodeId> match = matches_[side][id];
    if (!match || other.tensors[other.nodes[*match].Output(0)].name != result || IsNumbered(result))
      return;
    for (const std::size_t holder : holders_[1 - side][*match]) Join(i, holder);
  }

  bool IsConversion(int side, NodeId id) const {
    const std::string& type = graphs_[side]->nodes[id].type;
    return !matches_[side][id] &&
           (link::IsQuantization(type) || type == "Cast" || IsRescaling(side, id));
  }

  // The nearest rows before or after a layer, past other conversions and layers that are in no
  // step.
  std::vector<std::size_t> RowsBeside(int side, NodeId start, bool after) {
    constexpr std::size_t kFarthest = 64;
    const Graph& graph = *graphs_[side];
    std::vector<std::size_t> found;
    std::vector<NodeId> open = {start};
    for (std::size_t i = 0; i < std::min(open.size(), kFarthest); ++i) {
      const Node& layer = graph.nodes[open[i]];
      if (i > 0 && !IsConversion(side, open[i]) && !holders_[side][open[i]].empty()) {
        found.push_back(holders_[side][open[i]].front());
      } else if (after) {
        const std::vector<NodeId>& readers = flows_[side].consumers[layer.Output(0)];
        open.insert(open.end(), readers.begin(), readers.end());
      } else if (const auto producer = graph.tensors[layer.Input(0)].producer) {
        open.push_back(*producer);
      }
    }
    return found;
  }

  std::multiset<std::string> WorkOf(int side, const RowGroup& group) const {
    const CountedRuns& sample = *samples_[side];
    std::multiset<std::string> work;
    for (const Row* row : group.rows[side]) {
      work.insert(std::to_string(static_cast<double>(row->calls) / sample.selection().divisor()));
      for (const StepId id : row->steps)
        work.insert(sample.profile().steps[id].type + "@" + sample.profile().steps[id].backend);
      for (const NodeId id : row->layers)
        work.insert(DescribeWork(*graphs_[side], graphs_[side]->nodes[id]));
    }
    return work;
  }

  void Finish(RowGroup& group) const {
    const auto rank = [](const Row* row) {
      return std::tuple(row->kind != StepKind::kLayer, Priority(row->operator_kind),
                        -row->typical_ns.value_or(0));
    };
    for (std::vector<const Row*>& rows : group.rows)
      std::stable_sort(rows.begin(), rows.end(),
                       [&](const Row* a, const Row* b) { return rank(a) < rank(b); });
    const bool has_both = !group.rows[0].empty() && !group.rows[1].empty();
    group.is_shared = group.is_shared || has_both;
    group.is_unchanged = has_both && WorkOf(0, group) == WorkOf(1, group);
  }

  std::array<const CountedRuns*, 2> samples_;
  std::array<const Graph*, 2> graphs_;
  std::array<link::Dataflow, 2> flows_;
  LayerMatches matches_;
  std::vector<Entry> entries_;
  std::array<std::map<std::string, std::size_t>, 2> by_id_;
  std::array<std::map<std::string, std::size_t>, 2> by_name_;
  std::array<std::map<NodeId, std::vector<std::size_t>>, 2> holders_;
};

}  // namespace

std::vector<std::string> RowGroup::Ids(int side) const {
  std::vector<std::string> ids;
  for (const Row* row : rows[side]) ids.push_back(row->id);
  return ids;
}

Alignment Align(const CountedRuns& a, const CountedRuns& b) { return Aligner(a, b).Align(); }

}  // namespace opline
