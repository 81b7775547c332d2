#include "runtimes/litert/resolve/linker.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "graph/dataflow.h"
#include "graph/operators.h"
#include "link/by_position.h"
#include "link/xnnpack.h"
#include "models/tflite/composites.h"
#include "runtimes/litert/abi/properties.h"

namespace opline::litert {
namespace {

constexpr int kDeepestComposite = 4;
constexpr std::size_t kMostInlined = 100'000;

struct Operator {
  NodeId node;
  NodeId layer;  // Itself, or the composite that it is part of.
};

std::vector<link::XnnpackOperator> ForXnnpack(const Graph& graph,
                                              const std::vector<Operator>& operators) {
  std::vector<link::XnnpackOperator> all;
  for (const auto& [id, layer] : operators) {
    const Node& node = graph.nodes[id];
    const Shape filter = graph.tensors[node.Input(1)].type.shape.value_or(Shape());
    all.push_back({layer, node.type, filter.size() == 4 && filter[1] == 1 && filter[2] == 1,
                   node.Get<std::string>("fused_activation_function", "NONE") != "NONE"});
  }
  return all;
}

class TfLiteLinker {
 public:
  TfLiteLinker(const link::ModelSteps& subject, Graph file)
      : subject_(subject), profile_(subject.profile), file_(std::move(file)), flow_(file_) {}

  Status Link() && {
    OPLINE_LET(owners, link::MoveStepsToFile(subject_, file_, [&](Step& step, const Node& layer) {
                 return Place(step, layer);
               }));
    owners_ = std::move(owners);
    for (const auto& [subgraph, steps] : StepsBySubgraph()) LinkDelegated(subgraph, steps);
    for (const NodeId id : file_.nodes.ids()) {
      if (!owners_[id]) FindFusion(id);
    }
    const IdVector<SubgraphId, bool> inlined = tflite::FindDecompositions(file_);
    const std::set<NodeId> elided = ElidedStateAccesses();
    link::AdoptFile(subject_.model, std::move(file_), flow_, owners_, inlined,
                    was_delegated_ ? "an unmapped row or a neighbour's holds the time, and "
                                     "--backend cpu times each layer alone"
                                   : link::kNeighbourMayHoldTime,
                    Entry(), elided);
    return {};
  }

 private:
  SubgraphId Entry() const {
    const std::string_view number = PropertyOf(subject_.model.properties, kSubgraphProperty);
    return SubgraphId{ParseNumber<std::uint32_t>(number).value_or(0)};
  }

  // XNNPACK needs no step for a variable's handle, and often works in the variable instead of
  // copying it. But a copy that is unmapped could be any read or write.
  std::set<NodeId> ElidedStateAccesses() const {
    const bool has_stray_copy = std::ranges::any_of(subject_.steps, [&](StepId id) {
      const Step& step = profile_.steps[id];
      return step.kind == StepKind::kUnmapped && Contains(step.name, "Copy");
    });
    std::set<NodeId> elided;
    for (const NodeId id : file_.nodes.ids()) {
      const std::string& type = file_.nodes[id].type;
      const bool copies = IsOneOf(type, {"READ_VARIABLE", "ASSIGN_VARIABLE"});
      if (was_delegated_ && (type == "VAR_HANDLE" || (copies && !has_stray_copy)))
        elided.insert(id);
    }
    return elided;
  }

  link::Placement Place(Step& step, const Node& layer) {
    const std::optional<NodeId> same = link::NodeAtPositionOf(file_, layer);
    if (same && file_.nodes[*same].type == layer.type) return {{*same}};
    out_of_order_.insert(layer.subgraph);
    step.link = Link::kInferred;
    if (const std::optional<NodeId> inlined = FindInlined(layer)) return {{*inlined}};
    // Our hook has attached the very file that was loaded.
    return {{}, subject_.model.runtime != "LiteRT"};
  }

  void AppendExpanded(Operator op, std::vector<Operator>& all, int depth = 0) const {
    const std::optional<SubgraphId> inner = tflite::DecompositionOf(file_, op.node);
    if (!inner || depth == kDeepestComposite || all.size() > kMostInlined) return all.push_back(op);
    for (const NodeId id : file_.subgraphs[*inner].nodes)
      AppendExpanded({id, op.layer}, all, depth + 1);
  }

  // LiteRT copies the operators of each composite to the end of the subgraph, level by level.
  std::optional<NodeId> FindInlined(const Node& layer) {
    if (static_cast<std::size_t>(layer.subgraph) >= file_.subgraphs.size()) return std::nullopt;
    std::vector<Operator>& all = inlined_[layer.subgraph];
    if (all.empty()) {
      for (const NodeId id : file_.subgraphs[layer.subgraph].nodes) all.push_back({id, id});
      for (std::size_t i = 0; i < all.size() && all.size() < kMostInlined; ++i) {
        const std::optional<SubgraphId> inner = tflite::DecompositionOf(file_, all[i].node);
        if (!inner) continue;
        for (const NodeId id : file_.subgraphs[*inner].nodes) all.push_back({id, all[i].layer});
      }
    }
    const bool agrees =
        layer.index < all.size() && file_.nodes[all[layer.index].node].type == layer.type;
    return agrees ? std::optional(all[layer.index].layer) : std::nullopt;
  }

  std::map<SubgraphId, std::vector<StepId>> StepsBySubgraph() const {
    static const RE2 nested(R"(Delegate/.*:(\d{1,9}):\d+)");
    std::map<SubgraphId, std::vector<StepId>> by_subgraph;
    for (const StepId id : subject_.steps) {
      const Step& step = profile_.steps[id];
      std::uint32_t number = 0;
      RE2::FullMatch(step.name, nested, &number);
      if (!step.layers.empty()) {
        by_subgraph[file_.nodes[step.layers.front()].subgraph].push_back(id);
      } else if (step.name.starts_with("Delegate/") && number < file_.subgraphs.size()) {
        by_subgraph[SubgraphId{number}].push_back(id);
      }
    }
    return by_subgraph;
  }

  // TFLite fills a partition with every operator of its kind that is ready, so a later one can go
  // before one that fell back.
  std::vector<NodeId> ExecutionOrder(SubgraphId subgraph) const {
    std::vector<NodeId> order = file_.subgraphs[subgraph].nodes;
    IdVector<NodeId, std::size_t> partition(file_.nodes.size(), 0);
    for (const NodeId id : order) {
      for (const TensorId input : file_.nodes[id].inputs) {
        if (const auto producer = file_.tensors[input].producer)
          partition[id] = std::max(partition[id], partition[*producer]);
      }
      const bool is_like_first = owners_[id].has_value() == owners_[order.front()].has_value();
      if (is_like_first != (partition[id] % 2 == 0)) ++partition[id];
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](NodeId a, NodeId b) { return partition[a] < partition[b]; });
    return order;
  }

  // The operators that ran alone cut both sequences into partitions.
  void LinkDelegated(SubgraphId subgraph, const std::vector<StepId>& steps) {
    std::map<std::optional<StepId>, std::pair<std::vector<StepId>, std::vector<Operator>>> after;
    std::optional<StepId> previous;
    std::uint64_t calls_of_graph = UINT64_MAX;
    for (const StepId id : steps) {
      if (const std::uint64_t calls = profile_.steps[id].calls.value_or(0); calls > 0)
        calls_of_graph = std::min(calls_of_graph, calls);
      if (profile_.steps[id].layers.empty()) after[previous].first.push_back(id);
      if (!profile_.steps[id].layers.empty()) previous = id;
    }
    if (after.empty()) return;
    was_delegated_ = true;
    if (out_of_order_.contains(subgraph)) return;
    previous.reset();
    for (const NodeId id : ExecutionOrder(subgraph)) {
      if (owners_[id]) previous = owners_[id];
      if (!owners_[id] && (IsVariable(id) || link::IsProduct(file_.nodes[id].type)))
        AppendExpanded({id, id}, after[previous].second);
    }
    for (const auto& [start, partition] : after) {
      link::AlignXnnpack(ForXnnpack(file_, partition.second), partition.first, profile_);
      for (const StepId id : partition.first) {
        Step& step = profile_.steps[id];
        // Each partition numbers its operations from 0, and a log has one row for a kind and
        // number.
        if (step.calls > calls_of_graph) {
          step.kind = StepKind::kUnmapped;
          step.layers.clear();
        }
        if (step.kind == StepKind::kLayer) owners_[step.layers.front()] = id;
        if (step.kind == StepKind::kUnmapped && Contains(step.name, "Clamp"))
          has_stray_clamp_ = true;
      }
    }
  }

  bool IsVariable(NodeId id) const { return !link::IsFoldable(file_.nodes[id], flow_); }

  // XNNPACK folds a clamp into what comes before it, padding into a convolution after it, and a
  // square into its mean.
  void FindFusion(NodeId id) {
    const Node& layer = file_.nodes[id];
    std::optional<NodeId> host;
    if (layer.type.starts_with("RELU") && flow_.consumers[layer.Input(0)].size() == 1 &&
        !has_stray_clamp_) {
      host = file_.tensors[layer.Input(0)].producer;
      const std::string_view type = host ? std::string_view(file_.nodes[*host].type) : "";
      if (!link::IsProduct(type) && !type.ends_with("POOL_2D") && !type.starts_with("RELU") &&
          !IsOneOf(type, {"ADD", "SUB", "MUL", "DIV"}))
        host.reset();
    }
    const std::vector<NodeId>& readers = flow_.consumers[layer.Output(0)];
    if (layer.type == "PAD" && readers.size() == 1 &&
        link::IsProduct(file_.nodes[readers.front()].type))
      host = readers.front();
    const bool squares =
        layer.type == "SQUARE" || (layer.type == "MUL" && layer.Input(0) == layer.Input(1));
    const std::optional<StepId> next =
        readers.size() == 1 ? owners_[readers.front()] : std::nullopt;
    if (squares && next && Contains(profile_.steps[*next].name, "Squared ("))
      host = readers.front();
    const std::optional<StepId> step = host ? owners_[*host] : std::nullopt;
    if (!step || profile_.steps[*step].link != Link::kInferred) return;
    profile_.steps[*step].layers.push_back(id);
    owners_[id] = step;
  }

  const link::ModelSteps& subject_;
  Profile& profile_;
  Graph file_;
  link::Dataflow flow_;
  link::Owners owners_;
  std::map<SubgraphId, std::vector<Operator>> inlined_;
  // Operators that the file does not have there ran alone, so its partitions are unknown.
  std::set<SubgraphId> out_of_order_;
  bool was_delegated_ = false;
  bool has_stray_clamp_ = false;
};

}  // namespace

Status LinkToFile(const link::ModelSteps& subject, Graph file) {
  return TfLiteLinker(subject, std::move(file)).Link();
}

}  // namespace opline::litert
