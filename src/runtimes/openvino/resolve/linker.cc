#include "runtimes/openvino/resolve/linker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "link/by_position.h"
#include "link/source.h"
#include "models/onnx/shapes.h"
#include "runtimes/openvino/resolve/renamed.h"

namespace opline::openvino {
namespace {

class CountersLinker {
 public:
  CountersLinker(const link::ModelSteps& subject, Graph file)
      : subject_(subject),
        own_(subject.model.graph),
        file_(std::move(file)),
        flow_(file_),
        steps_(own_.nodes.size()),
        owners_(file_.nodes.size()),
        is_listed_(file_.nodes.size(), false) {
    for (const StepId id : subject.steps) {
      for (const NodeId layer : subject.profile.steps[id].layers) steps_[layer] = id;
    }
  }

  void Link() && {
    FindByName();
    const bool is_ordered =
        !subject_.model.properties.contains(kOrderKey) && FollowsDataflow(file_, layers_);
    if (is_ordered) FindRenamedProducts(file_, flow_, layers_);
    const auto found =
        std::ranges::count_if(layers_, [](const auto& one) { return one.node.has_value(); });
    if (4 * found <= std::ssize(layers_)) {
      subject_.model.warnings.push_back(
          fmt::format("the model file was ignored, as it has names for only {} of the runtime's {}",
                      found, Count(layers_.size(), "layer")));
      return;
    }
    MoveSteps();
    for (const NodeId id : layers_.ids()) AbsorbFused(id, is_ordered);
    if (!has_unmapped_step_) AbsorbPatterns();
    ListRemoved();
    subject_.model.graph = std::move(file_);
    if (subject_.model.graph.format == onnx::kFormat.name) onnx::InferTypes(subject_.model.graph);
  }

 private:
  void FindByName() {
    const link::SourceNames names(file_);
    std::map<std::string_view, NodeId> sorted;
    for (const NodeId id : file_.subgraphs[kMainGraph].nodes) sorted[file_.nodes[id].name] = id;
    // The console cuts a long name short.
    const auto only_one_from = [&](std::string_view start) -> std::optional<NodeId> {
      const auto begins_so = [&](auto at) {
        return at != sorted.end() && at->first.starts_with(start);
      };
      const auto first = sorted.lower_bound(start);
      if (!begins_so(first) || begins_so(std::next(first))) return std::nullopt;
      return first->second;
    };
    for (const NodeId id : own_.nodes.ids()) {
      std::string_view name = own_.nodes[id].name;
      const bool is_cut = RemoveSuffix(name, "...");
      layers_.Add({own_.nodes[id].type, steps_[id].has_value(),
                   is_cut ? only_one_from(name) : names.Find(name), is_cut});
    }
  }

  void MoveSteps() {
    for (const NodeId id : layers_.ids()) {
      const ListedLayer& listed = layers_[id];
      if (listed.node) is_listed_[*listed.node] = true;
      if (!steps_[id]) continue;
      Step& step = subject_.profile.steps[*steps_[id]];
      step.layers.clear();
      step.kind = listed.node ? StepKind::kLayer : StepKind::kUnmapped;
      has_unmapped_step_ = has_unmapped_step_ || !listed.node;
      if (!listed.node) continue;
      step.layers = {*listed.node};
      step.link = listed.is_inferred ? Link::kInferred : Link::kExact;
      step.names_its_row = false;
      owners_[*listed.node] = steps_[id];
    }
  }

  std::optional<NodeId> OnlyReaderOf(NodeId id) const {
    const std::vector<NodeId>& readers = flow_.consumers[file_.nodes[id].Output(0)];
    return readers.size() == 1 ? std::optional(readers.front()) : std::nullopt;
  }

  bool CanBeFused(NodeId id) const {
    const OperatorKind kind = link::KindOf(file_.nodes[id].type);
    return !owners_[id] &&
           (kind == OperatorKind::kArithmetic || kind == OperatorKind::kActivation ||
            file_.nodes[id].type == "BatchNormalization");
  }

  // All that reads `from` on the way to `to`, as the parts of a GELU do. Empty unless that is a few
  // small operators without rows, and nothing else reads them.
  std::vector<NodeId> PatternBetween(NodeId from, NodeId to) const {
    constexpr std::size_t kMostNodes = 16;
    std::vector<NodeId> found = {from};
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] == to) continue;
      const std::vector<NodeId>& readers = flow_.consumers[file_.nodes[found[i]].Output(0)];
      if (readers.empty()) return {};
      for (const NodeId reader : readers) {
        const bool is_unlisted_part =
            !is_listed_[reader] && !owners_[reader] && !link::IsProduct(file_.nodes[reader].type);
        if (found.size() > kMostNodes || !(reader == to ? CanBeFused(to) : is_unlisted_part))
          return {};
        if (std::ranges::find(found, reader) == found.end()) found.push_back(reader);
      }
    }
    found.erase(found.begin());
    return found;
  }

  // What a step absorbed is listed just after it, as not run.
  void AbsorbFused(NodeId layer, bool is_ordered) {
    const std::optional<StepId> step = steps_[layer];
    const std::optional<NodeId> own = layers_[layer].node;
    if (!step || !own) return;
    NodeId last = AbsorbUnlisted(*step, *own);
    for (auto row = static_cast<std::size_t>(layer) + 1; is_ordered && row < layers_.size();
         ++row) {
      const ListedLayer& next = layers_[NodeId(row)];
      if (next.ran || !next.node) return;
      if (owners_[*next.node] == step) continue;
      const std::vector<NodeId> pattern = PatternBetween(last, *next.node);
      if (pattern.empty()) return;
      for (const NodeId node : pattern) Absorb(*step, node);
      last = *next.node;
    }
  }

  void Absorb(StepId id, NodeId node) {
    Step& step = subject_.profile.steps[id];
    step.layers.push_back(node);
    step.link = Link::kInferred;
    owners_[node] = id;
  }

  // A scale or shift by constants goes into a product's weights, and gets no row.
  NodeId AbsorbUnlisted(StepId step, NodeId last) {
    if (!link::IsProduct(file_.nodes[last].type)) return last;
    while (const std::optional<NodeId> reader = OnlyReaderOf(last)) {
      const Node& node = file_.nodes[*reader];
      const auto variables = std::ranges::count_if(node.inputs, [&](TensorId input) {
        return flow_.nature[input] == link::Nature::kVariable;
      });
      if (is_listed_[*reader] || owners_[*reader] || variables != 1 ||
          !IsOneOf(node.type, {"BatchNormalization", "Mul", "Add"}))
        break;
      Absorb(step, last = *reader);
    }
    return last;
  }

  // A pattern that became one layer, such as a GELU or attention, is named after its last node.
  void AbsorbPatterns() {
    for (auto id = flow_.order.rbegin(); id != flow_.order.rend(); ++id) {
      const Node& node = file_.nodes[*id];
      if (is_listed_[*id] || owners_[*id] || node.subgraph != kMainGraph ||
          flow_.nature[node.Output(0)] != link::Nature::kVariable)
        continue;
      const std::vector<NodeId>& readers = flow_.consumers[node.Output(0)];
      const std::optional<StepId> step = readers.empty() ? std::nullopt : owners_[readers.front()];
      if (step && std::ranges::all_of(readers, [&](NodeId one) { return owners_[one] == step; }))
        Absorb(*step, *id);
    }
  }

  void ListRemoved() {
    Model& model = subject_.model;
    model.removed.clear();
    std::size_t untraced = 0;
    for (const NodeId id : file_.nodes.ids()) {
      if (owners_[id]) continue;
      const std::string_view reason =
          is_listed_[id] ? "optimized out" : link::WhyInNoStep(file_, flow_, id, false);
      untraced += reason == "untraced" ? 1 : 0;
      model.removed.push_back({id, std::string(reason)});
    }
    if (untraced > 0) {
      model.warnings.push_back(fmt::format("{} could not be traced to any step; {}",
                                           Count(untraced, "layer"), link::kNeighbourMayHoldTime));
    }
  }

  const link::ModelSteps& subject_;
  const Graph& own_;
  Graph file_;
  link::Dataflow flow_;
  ListedLayers layers_;
  IdVector<NodeId, std::optional<StepId>> steps_;  // By the runtime's layer.
  link::Owners owners_;
  IdVector<NodeId, bool> is_listed_;  // By the file's node.
  bool has_unmapped_step_ = false;
};

}  // namespace

Status LinkCounters(const link::ModelSteps& subject, Graph file) {
  CountersLinker(subject, std::move(file)).Link();
  return {};
}

}  // namespace opline::openvino
