#include "link/tflite.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "link/dataflow.h"
#include "link/operators.h"
#include "link/xnnpack.h"

namespace opline::link {
namespace {

class TfLiteLinker {
 public:
  TfLiteLinker(Profile& profile, Model& model, const std::vector<StepId>& steps)
      : profile_(profile),
        model_(model),
        steps_(steps),
        file_(*std::exchange(model.source, std::nullopt)),
        flow_(file_),
        owners_(file_.nodes.size()) {}

  Status Link() && {
    OPLINE_TRY(LinkByIndex());
    for (const auto& [subgraph, steps] : StepsBySubgraph()) LinkDelegated(subgraph, steps);
    for (const NodeId id : file_.nodes.ids()) {
      if (!owners_[id]) FindFusion(id);
    }
    ListRemoved();
    model_.graph = std::move(file_);
    return {};
  }

 private:
  // Arm NN spells types in its own way, and numbers layers that no operator is behind.
  std::optional<NodeId> Find(const Node& layer) const {
    if (static_cast<std::size_t>(layer.subgraph) >= file_.subgraphs.size()) return std::nullopt;
    const std::vector<NodeId>& nodes = file_.subgraphs[layer.subgraph].nodes;
    if (layer.index >= nodes.size()) return std::nullopt;
    const bool agrees =
        model_.runtime == "ArmNN"
            ? Contains(layer.name, fmt::format(":{}:{}", static_cast<std::uint32_t>(layer.subgraph),
                                               layer.index)) &&
                  IsProduct(layer.type) == IsProduct(file_.nodes[nodes[layer.index]].type)
            : layer.type == file_.nodes[nodes[layer.index]].type;
    return agrees ? std::optional(nodes[layer.index]) : std::nullopt;
  }

  Status LinkByIndex() {
    static const RE2 place(R"(:\d+:\d+)");
    for (const StepId id : steps_) {
      Step& step = profile_.steps[id];
      const std::vector<NodeId> given = std::exchange(step.layers, {});
      for (const NodeId own : given) {
        const Node& layer = model_.graph.nodes[own];
        if (const std::optional<NodeId> found = Find(layer)) {
          owners_[step.layers.emplace_back(*found)] = id;
        } else if (model_.runtime != "ArmNN" || RE2::PartialMatch(layer.name, place)) {
          return Error{fmt::format("operator {} is {} in the profile, and not in the model's file",
                                   model_.graph.Place(own), layer.type),
                       "give --model the very file that was profiled"};
        }
      }
      step.module.reset();
      if (step.kind == StepKind::kLayer && step.layers.empty()) step.kind = StepKind::kUnmapped;
    }
    return {};
  }

  std::map<SubgraphId, std::vector<StepId>> StepsBySubgraph() const {
    static const RE2 nested(R"(Delegate/.*:(\d{1,9}):\d+)");
    std::map<SubgraphId, std::vector<StepId>> by_subgraph;
    for (const StepId id : steps_) {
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
    std::map<std::optional<StepId>, std::pair<std::vector<StepId>, std::vector<NodeId>>> after;
    std::optional<StepId> previous;
    for (const StepId id : steps) {
      if (profile_.steps[id].layers.empty()) after[previous].first.push_back(id);
      if (!profile_.steps[id].layers.empty()) previous = id;
    }
    if (after.empty()) return;
    previous.reset();
    for (const NodeId id : ExecutionOrder(subgraph)) {
      if (owners_[id]) previous = owners_[id];
      if (!owners_[id] && IsVariable(id)) after[previous].second.push_back(id);
    }
    for (const auto& [start, partition] : after) {
      AlignXnnpack(file_, partition.second, partition.first, profile_);
      for (const StepId id : partition.first) {
        const Step& step = profile_.steps[id];
        if (step.kind == StepKind::kLayer) owners_[step.layers.front()] = id;
      }
    }
    was_delegated_ = true;
  }

  bool IsVariable(NodeId id) const {
    return flow_.nature[file_.nodes[id].Output(0)] != Nature::kConstant;
  }

  // XNNPACK folds a clamp into what comes before it, and padding into a convolution after it.
  void FindFusion(NodeId id) {
    const Node& layer = file_.nodes[id];
    std::optional<NodeId> host;
    if (layer.type.starts_with("RELU") && flow_.consumers[layer.Input(0)].size() == 1)
      host = file_.tensors[layer.Input(0)].producer;
    const std::vector<NodeId>& readers = flow_.consumers[layer.Output(0)];
    if (layer.type == "PAD" && readers.size() == 1 && IsProduct(file_.nodes[readers.front()].type))
      host = readers.front();
    const std::optional<StepId> step = host ? owners_[*host] : std::nullopt;
    if (!step || profile_.steps[*step].link != Link::kInferred) return;
    profile_.steps[*step].layers.push_back(id);
    owners_[id] = step;
  }

  void ListRemoved() {
    IdVector<SubgraphId, bool> ran(file_.subgraphs.size(), false);
    for (const NodeId id : file_.nodes.ids()) {
      if (owners_[id]) ran[file_.nodes[id].subgraph] = true;
    }
    model_.removed.clear();
    std::size_t untraced = 0;
    for (const NodeId id : file_.nodes.ids()) {
      if (owners_[id]) continue;
      const Node& layer = file_.nodes[id];
      std::string reason = IsLayout(CommonType(layer.type)) ? "eliminated" : "untraced";
      if (!IsVariable(id)) reason = "folded";
      if (!ran[layer.subgraph] && layer.subgraph != kMainGraph) reason = "not run";
      untraced += reason == "untraced" ? 1 : 0;
      model_.removed.push_back({id, reason});
    }
    if (untraced == 0) return;
    model_.warnings.push_back(
        Count(untraced, "layer") + " could not be traced to any step; " +
        (was_delegated_ ? "an unmapped row or a neighbour's holds the time, and --backend cpu "
                          "times each layer alone"
                        : "an unmapped row or a neighbour's may hold the time"));
  }

  Profile& profile_;
  Model& model_;
  const std::vector<StepId>& steps_;
  Graph file_;
  Dataflow flow_;
  IdVector<NodeId, std::optional<StepId>> owners_;
  bool was_delegated_ = false;
};

}  // namespace

Status LinkToTfLite(Profile& profile, Model& model, const std::vector<StepId>& steps) {
  return TfLiteLinker(profile, model, steps).Link();
}

}  // namespace opline::link
