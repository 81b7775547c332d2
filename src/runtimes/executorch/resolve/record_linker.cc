#include <fmt/core.h>

#include "base/strings.h"
#include "models/etrecord/format.h"
#include "models/pt2/operators.h"
#include "models/pte/reader.h"
#include "runtimes/executorch/abi/names.h"
#include "runtimes/executorch/resolve/facts.h"
#include "runtimes/executorch/resolve/instructions.h"
#include "runtimes/executorch/resolve/linkers.h"

namespace opline::executorch {
namespace {

using enum OperatorKind;

// Ties the steps to one method of an ETRecord. A kernel's instruction has a debug handle there, and
// so has each node of XNNPACK's in a .pte. The pieces of a decomposed operator share theirs.
class RecordLinker {
 public:
  RecordLinker(const link::ModelSteps& subject, const Graph& record, SubgraphId method)
      : subject_(subject),
        profile_(subject.profile),
        record_(record),
        nodes_(record.subgraphs[method].nodes),
        flow_(record),
        instructions_(InstructionsOf(subject.profile, subject.steps)),
        placed_(record.nodes.size()),
        is_taken_(record.nodes.size(), false),
        own_nodes_(subject.model.graph.nodes.size()) {
    for (const NodeId id : nodes_) {
      const Node& node = record.nodes[id];
      by_handle_[node.Get<std::string>(etrecord::kDebugHandle, "")].push_back(id);
      for (const std::int64_t call : node.Get<Shape>(etrecord::kKernelCalls, {}))
        kernels_[call].push_back(id);
      for (const std::int64_t call : node.Get<Shape>(etrecord::kDelegateCalls, {}))
        partitions_[call].push_back(id);
      if (!node.Find<Shape>(etrecord::kKernelCalls) && !node.Find<Shape>(etrecord::kDelegateCalls))
        unlisted_[std::string(pt2::BareName(node.type))].push_back(id);
      has_branches_ = has_branches_ || node.type.starts_with("higher_order::");
    }
    by_handle_.erase("");
  }

  // It changes nothing. Returns the first instruction that shows the record to be another model's.
  std::optional<std::int64_t> Match() {
    const bool knows_program = HasLayersOfProgram(subject_.model);
    if (const auto misfit = MatchKernels()) return misfit;
    PlaceInPartitions();
    if (knows_program) {
      const std::optional<std::int64_t> misfit = MatchOwnLayers();
      if (!misfit) MatchBatchNorms();
      return misfit;
    }
    for (const auto& [number, instruction] : instructions_) {
      if (partitions_.contains(number) &&
          !HasSameProducts(record_, members_[number], instruction, profile_))
        return number;
    }
    return std::nullopt;
  }

  void Link() {
    const bool knows_program = HasLayersOfProgram(subject_.model);
    if (knows_program) DeclareWork(subject_.model.graph, subject_.steps, profile_);
    if (!knows_program) Unlink(subject_);
    for (const auto& [number, instruction] : instructions_) {
      if (!instruction.call) continue;
      if (!instruction.is_delegate) {
        LinkKernel(number, profile_.steps[*instruction.call]);
        continue;
      }
      profile_.steps[*instruction.call].layers.clear();
      // The operations are aligned with the .pte's nodes already.
      if (knows_program && !instruction.operations.empty() && !instruction.whole) {
        for (const StepId id : instruction.operations) MoveOperation(profile_.steps[id]);
      } else {
        for (const StepId id : instruction.operations) Unlink(profile_.steps[id]);
        LinkPartition(record_, members_[number], instruction, profile_);
      }
    }
    AddFusedLayers();
  }

 private:
  static bool AreAlike(std::string_view type, const Node& node) {
    const OperatorKind kind = pt2::KindOfOperator(type);
    const std::string_view name = pt2::BareName(type);
    if (name == pt2::BareName(node.type) || (name == "et_view" && node.type == "aten::view_copy"))
      return true;
    return kind == node.facts.kind && (IsProduct(kind) || kind == kPooling || name == "clamp");
  }

  // The first free one that is of that type, and if possible of that size.
  std::optional<NodeId> Take(const std::vector<NodeId>& candidates, std::string_view type,
                             const Tensor& result) {
    for (const bool by_size : {true, false}) {
      for (const NodeId id : candidates) {
        const Node& node = record_.nodes[id];
        if (is_taken_[id] || !AreAlike(type, node) ||
            (by_size && link::DifferInSize(result, record_.tensors[node.Output(0)])))
          continue;
        is_taken_[id] = true;
        return id;
      }
    }
    return std::nullopt;
  }

  const Tensor& ResultOf(const Step& step) const {
    const Graph& own = subject_.model.graph;
    return own.tensors[step.layers.empty() ? kNoTensor : own.nodes[step.layers.front()].Output(0)];
  }

  // The record lists no instruction of a branch, so only an operator that is alone of its type is
  // found.
  void ListBranchKernel(std::int64_t number, const Step& step) {
    const std::vector<NodeId>& alike = unlisted_[std::string(pt2::BareName(step.type))];
    if (alike.size() == 1 && !is_taken_[alike.front()]) kernels_[number] = alike;
  }

  // Passes that run after the record is taken may replace a few operators, but not most.
  std::optional<std::int64_t> MatchKernels() {
    std::vector<std::int64_t> unlike;
    for (const auto& [number, instruction] : instructions_) {
      const bool is_listed = partitions_.contains(number) || kernels_.contains(number);
      if ((is_listed || !has_branches_) && instruction.is_delegate != partitions_.contains(number))
        return number;
      if (!instruction.call || instruction.is_delegate) continue;
      const Step& step = profile_.steps[*instruction.call];
      if (!is_listed && has_branches_) ListBranchKernel(number, step);
      const auto found = kernels_.find(number);
      if (found == kernels_.end()) continue;
      const std::optional<NodeId> node = Take(found->second, step.type, ResultOf(step));
      if (node && IsResized(ResultOf(step), *node)) return number;
      if (node) placed_[kernel_nodes_[number] = *node] = number;
      if (!node && pt2::KindOfOperator(step.type) < kLayout &&
          pt2::KindOfOperator(step.type) != kOther)
        unlike.push_back(number);
    }
    return unlike.size() > kernel_nodes_.size() ? std::optional(unlike.front()) : std::nullopt;
  }

  bool IsResized(const Tensor& result, NodeId id) const {
    const Node& node = record_.nodes[id];
    return IsProduct(node.facts.kind) &&
           link::DifferInSize(result, record_.tensors[node.Output(0)]);
  }

  // A node whose handle is in several partitions goes to the first that follows its inputs.
  void PlaceInPartitions() {
    for (const NodeId id : nodes_) {
      const Node& node = record_.nodes[id];
      if (placed_[id]) continue;
      std::int64_t ready = 0;
      for (const TensorId input : node.inputs) {
        if (const auto producer = record_.tensors[input].producer)
          ready = std::max(ready, placed_[*producer].value_or(0));
      }
      const Shape calls = node.Get<Shape>(etrecord::kDelegateCalls, {});
      const auto call = calls.size() == 1 && !node.Find<Shape>(etrecord::kKernelCalls)
                            ? calls.begin()
                            : std::ranges::lower_bound(calls, ready);
      placed_[id] = call != calls.end() ? *call : ready;
      if (call != calls.end() && (IsProduct(node.facts.kind) || !link::IsFoldable(node, flow_)))
        members_[*call].push_back(id);
    }
  }

  std::optional<std::int64_t> MatchOwnLayers() {
    const Graph& own = subject_.model.graph;

    for (const NodeId id : own.nodes.ids()) {
      const Node& layer = own.nodes[id];
      const auto found = by_handle_.find(layer.Get<std::string>(pte::kDebugHandle, ""));
      const std::int64_t number = InstructionOf(layer).value_or(-1);
      if (layer.Find<std::string>(pte::kDebugHandle) == nullptr || !instructions_.contains(number))
        continue;
      if (found == by_handle_.end()) return number;
      const Shape calls =
          record_.nodes[found->second.front()].Get<Shape>(etrecord::kDelegateCalls, {});
      if (partitions_.contains(number) && !std::ranges::binary_search(calls, number)) return number;
      const Tensor& result = own.tensors[layer.Output(0)];
      const std::optional<NodeId> node = Take(found->second, layer.type, result);
      if (node && IsResized(result, *node)) return number;
      own_nodes_[id] = {node.value_or(found->second.front()), node.has_value()};
    }
    return std::nullopt;
  }

  // The convolution that the exporter makes of a batch norm has no handle.
  void MatchBatchNorms() {
    const Graph& own = subject_.model.graph;
    std::map<std::int64_t, std::vector<NodeId>> made;
    for (const NodeId id : own.nodes.ids()) {
      const Node& layer = own.nodes[id];
      if (layer.type == "aten::conv2d" && !own_nodes_[id])
        made[InstructionOf(layer).value_or(-1)].push_back(id);
    }
    for (const auto& [number, convolutions] : made) {
      std::vector<NodeId> norms = members_[number];
      std::erase_if(norms, [&](NodeId id) { return !IsLoneBatchNorm(record_, record_.nodes[id]); });
      if (norms.size() != convolutions.size()) {
        // Then one that follows a convolution has not been folded either, and any may be it.
        for (const NodeId id : members_[number])
          is_taken_[id] = is_taken_[id] || Contains(record_.nodes[id].type, "batch_norm");
        continue;
      }
      for (std::size_t i = 0; i < norms.size(); ++i) own_nodes_[convolutions[i]] = {norms[i], true};
    }
  }

  // A step that is like none of the nodes of its handle is still work for them.
  void Place(Step& step, NodeId node, bool is_alike, OperatorKind kind) {
    const bool is_added = !is_alike && kind >= kLayout;
    if (is_added) step.work.reset();
    if (step.kind != StepKind::kInserted)
      step.kind = is_added ? StepKind::kInserted : StepKind::kLayer;
    step.layers = {node};
  }

  void LinkKernel(std::int64_t number, Step& step) {
    const auto candidates = kernels_.find(number);
    const OperatorKind kind = pt2::KindOfOperator(step.type);
    const std::optional<Work> work = step.work;
    Unlink(step);
    if (candidates == kernels_.end()) {
      if (kind >= kLayout || IsOneOf(step.type, {"jump", "move", "free"}))
        step.kind = StepKind::kInserted;
      return;
    }
    const auto found = kernel_nodes_.find(number);
    const bool is_alike = found != kernel_nodes_.end();
    step.work = work;
    if (!is_alike && !work) step.work = Work();
    if (!is_alike || candidates->second.size() > 1) step.link = Link::kInferred;
    Place(step, is_alike ? found->second : candidates->second.front(), is_alike, kind);
  }

  // The exporter gives no handle to the layout changes that it adds. Each serves the layer next to
  // it.
  std::optional<NodeId> ServedBy(NodeId layer) {
    const Graph& own = subject_.model.graph;
    if (!own_flow_) own_flow_.emplace(own);
    const Node& added = own.nodes[layer];
    std::vector<NodeId> near = own_flow_->consumers[added.Output(0)];
    if (const auto producer = own.tensors[added.Input(0)].producer) near.push_back(*producer);
    for (const NodeId id : near) {
      const auto& known = own_nodes_[id];
      if (known && InstructionOf(own.nodes[id]) == InstructionOf(added)) return known->first;
    }
    return std::nullopt;
  }

  void MoveOperation(Step& step) {
    if (step.layers.empty()) return;
    const std::vector<NodeId> layers = step.layers;
    const NodeId layer = layers.front();
    const OperatorKind kind = subject_.model.graph.nodes[layer].facts.kind;
    if (const auto& known = own_nodes_[layer]) {
      Place(step, known->first, known->second, kind);
      for (const NodeId other : std::span(layers).subspan(1)) {
        if (const auto& fused = own_nodes_[other]) step.layers.push_back(fused->first);
      }
      return;
    }
    Unlink(step);
    if (kind < kLayout) return;
    step.kind = StepKind::kInserted;
    step.link = Link::kInferred;
    if (const std::optional<NodeId> served = ServedBy(layer)) step.layers = {*served};
  }

  // The exporter folds a batch norm into the layer before it, and makes a clamp that layer's
  // limits.
  void AddFusedLayers() {
    link::Owners owners(record_.nodes.size());
    for (const StepId id : subject_.steps) {
      const Step& step = profile_.steps[id];
      if (step.kind != StepKind::kLayer) continue;
      for (const NodeId layer : step.layers) {
        if (!owners[layer]) owners[layer] = id;
      }
    }
    for (const NodeId id : nodes_) {
      const Node& node = record_.nodes[id];
      const std::optional<NodeId> host = record_.tensors[node.Input(0)].producer;
      const bool is_fusable =
          (Contains(node.type, "batch_norm") && !IsLoneBatchNorm(record_, node)) ||
          IsOneOf(pt2::BareName(node.type), {"clamp", "hardtanh", "relu"});
      if (!is_fusable || owners[id] || is_taken_[id] || !host || placed_[id] != placed_[*host] ||
          flow_.consumers[node.Input(0)].size() != 1)
        continue;
      owners[id] = owners[*host];
      if (const std::optional<StepId> step = owners[id]) profile_.steps[*step].layers.push_back(id);
    }
  }

  const link::ModelSteps& subject_;
  Profile& profile_;
  const Graph& record_;
  const std::vector<NodeId>& nodes_;
  link::Dataflow flow_;
  std::optional<link::Dataflow> own_flow_;
  Instructions instructions_;
  std::map<std::string, std::vector<NodeId>> by_handle_;
  std::map<std::string, std::vector<NodeId>> unlisted_;  // Those of no instruction, by type.
  bool has_branches_ = false;
  // By instruction: the nodes of its handles, and then those that it is taken to run.
  std::map<std::int64_t, std::vector<NodeId>> kernels_, partitions_, members_;
  std::map<std::int64_t, NodeId> kernel_nodes_;
  IdVector<NodeId, std::optional<std::int64_t>> placed_;  // The instruction after which it is done.
  IdVector<NodeId, bool> is_taken_;
  // For each layer of the .pte that has a handle: its node, and whether that is of its type.
  IdVector<NodeId, std::optional<std::pair<NodeId, bool>>> own_nodes_;
};

}  // namespace

Status LinkToRecord(const link::ModelSteps& subject, Graph file) {
  DeclareOperators(file);
  std::optional<std::int64_t> first_misfit;
  for (const SubgraphId method : MethodsFor(subject.model, file)) {
    RecordLinker linker(subject, file, method);
    const std::optional<std::int64_t> misfit = linker.Match();
    if (!first_misfit) first_misfit = misfit;
    if (misfit) continue;
    linker.Link();
    for (Node& layer : file.nodes) {
      std::erase_if(layer.attributes, [](const Attribute& attribute) {
        return IsOneOf(attribute.name, {etrecord::kKernelCalls, etrecord::kDelegateCalls});
      });
    }
    Adopt(subject, std::move(file), method);
    return {};
  }
  return Error{
      first_misfit
          ? fmt::format("instruction {} of the profile is another in the ETRecord", *first_misfit)
          : "the ETRecord lacks the method that was profiled",
      "give --model the ETRecord that was saved with this .pte"};
}

}  // namespace opline::executorch
