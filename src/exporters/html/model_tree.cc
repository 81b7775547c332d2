#include "exporters/html/model_tree.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "exporters/words.h"

namespace opline {
namespace {

// A leaf, and what the page shows of it.
struct ShownLeaf {
  const Leaf* leaf;
  const Profile* profile;
  std::optional<std::size_t> row;
  double ns;
  std::optional<double> b_ns{};

  const Step* step() const {
    return leaf->steps.empty() ? nullptr : &profile->steps[leaf->steps.front()];
  }
  std::uint32_t order() const { return step() != nullptr ? step()->order : UINT32_MAX; }
};

// A parent comes before what is in it. Returns the leaves' positions.
std::vector<std::size_t> WriteTree(std::string_view title, const std::vector<ShownLeaf>& leaves,
                                   CompactJsonWriter& json) {
  std::vector<std::size_t> positions;
  std::map<std::string_view, std::size_t> modules;
  std::set<std::string_view> blocks;
  for (const ShownLeaf& shown : leaves) {
    for (const Leaf::Module& module : shown.leaf->modules) {
      if (module.is_block) blocks.insert(module.id);
    }
  }
  std::size_t count = 0;
  const auto add = [&](std::string_view name, std::optional<std::size_t> parent, const auto& more) {
    json.Object([&] {
      json.Field("name", name);
      json.Field("parent", parent);
      more();
    });
    return count++;
  };
  json.Key("tree").Array([&] {
    add(title, std::nullopt, [] {});
    for (const ShownLeaf& shown : leaves) {
      const Leaf& leaf = *shown.leaf;
      std::size_t parent = 0;
      for (const Leaf::Module& module : leaf.modules) {
        const auto [entry, is_new] = modules.try_emplace(module.id, count);
        if (is_new)
          add(module.label, parent, [&] { json.Field("is_block", blocks.contains(module.id)); });
        parent = entry->second;
      }
      positions.push_back(add(leaf.name, parent, [&] {
        const Step* step = shown.step();
        json.Key("leaf").Object([&] {
          json.Field("row", shown.row);
          json.Field("type", leaf.type);
          json.Field("kind", KindName(leaf.kind));
          json.Field("group", ColourGroupOf(leaf.operator_kind));
          json.Field("layers",
                     leaf.kind == StepKind::kLayer && step != nullptr ? step->layers.size() : 0);
          json.KnownText("pattern", step != nullptr && !step->block.empty() ? step->pattern : "");
          json.KnownText("block", step != nullptr ? step->block : "");
          json.Rounded("ns", shown.ns);
          json.Rounded("b_ns", shown.b_ns);
        });
      }));
    }
  });
  return positions;
}

// Pairs of leaves, of which the first makes a tensor that the second reads. Layers that did not run
// pass theirs on.
std::set<std::pair<std::size_t, std::size_t>> DataFlows(const Graph& graph,
                                                        const std::vector<ShownLeaf>& leaves) {
  constexpr std::size_t kMostPassedOn = 8;
  IdVector<NodeId, std::optional<std::size_t>> owners(graph.nodes.size());
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].leaf->kind != StepKind::kLayer) continue;
    for (const StepId step : leaves[i].leaf->steps) {
      for (const NodeId layer : leaves[i].profile->steps[step].layers)
        owners[layer] = owners[layer].value_or(i);
    }
  }
  std::set<std::pair<std::size_t, std::size_t>> flows;
  IdVector<NodeId, std::vector<std::size_t>> sources(graph.nodes.size());
  for (const NodeId id : graph.TopologicalOrder()) {
    std::set<std::size_t> read;
    for (const TensorId input : graph.nodes[id].inputs) {
      if (const std::optional<NodeId> producer = graph.tensors[input].producer)
        read.insert(sources[*producer].begin(), sources[*producer].end());
    }
    if (const std::optional<std::size_t> owner = owners[id]) {
      for (const std::size_t from : read) flows.emplace(from, *owner);
      sources[id] = {*owner};
    } else if (read.size() <= kMostPassedOn) {
      sources[id].assign(read.begin(), read.end());
    }
  }
  std::erase_if(flows, [](const auto& flow) { return flow.first == flow.second; });
  return flows;
}

}  // namespace

std::string_view ColourGroupOf(OperatorKind kind) {
  using enum OperatorKind;
  switch (kind) {
    case kMatMul:
    case kRecurrent:
      return "matmul";
    case kConvolution:
      return "convolution";
    case kAttention:
      return "attention";
    case kNormalization:
      return "normalization";
    case kArithmetic:
    case kActivation:
      return "elementwise";
    case kPooling:
    case kReduction:
      return "reduction";
    case kLayout:
    case kQuantization:
      return "layout";
    default:
      return "other";
  }
}

void WriteModelTree(const Report& report, CompactJsonWriter& json) {
  std::map<std::string_view, std::size_t> rows;
  for (std::size_t i = 0; i < report.rows.size(); ++i) rows[report.rows[i].id] = i;
  std::vector<ShownLeaf> leaves;
  for (const Leaf& leaf : report.leaves) {
    const auto row = rows.find(leaf.row_id);
    leaves.push_back(
        {&leaf, &report.profile, row == rows.end() ? std::nullopt : std::optional(row->second),
         (static_cast<double>(leaf.total.count()) - leaf.lost_ns) / report.selection.divisor()});
  }
  std::ranges::stable_sort(leaves, {}, &ShownLeaf::order);
  const std::vector<std::size_t> positions = WriteTree(report.model.name, leaves, json);
  json.Key("flows").Array(DataFlows(report.model.graph, leaves), [&](const auto& flow) {
    json.Value(std::vector{positions[flow.first], positions[flow.second]});
  });
}

void WriteModelTree(const Diff& diff, std::size_t top, CompactJsonWriter& json) {
  std::deque<Leaf> made;
  std::vector<ShownLeaf> leaves;
  for (std::size_t i = 0; i < diff.rows.size(); ++i) {
    const DiffRow& row = diff.rows[i];
    if (row.is_pooled()) continue;
    const CountedRuns& side = diff.sample(row.side());
    const std::vector<StepId>& steps = row.first().steps;
    made.push_back(LeafOf(side.profile(), side.selection(), row.first(),
                          steps.empty() ? std::nullopt : std::optional(steps.front())));
    // As in the table, B's is net of any change in the machine's speed.
    const double before = row.change.a_ns.value_or(0);
    leaves.push_back({&made.back(), &side.profile(),
                      top == 0 || i < top ? std::optional(i) : std::nullopt, before,
                      before + row.growth_ns()});
  }
  std::ranges::stable_sort(leaves, {}, &ShownLeaf::order);
  WriteTree("", leaves, json);
}

}  // namespace opline
