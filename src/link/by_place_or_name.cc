#include "link/by_place_or_name.h"

#include <algorithm>
#include <unordered_map>

#include "link/by_position.h"

namespace opline::link {
namespace {

class PlaceOrNameLinker {
 public:
  PlaceOrNameLinker(const ModelSteps& subject, Graph file)
      : subject_(subject), file_(std::move(file)) {
    for (const NodeId id : file_.nodes.ids()) {
      const auto [entry, is_new] = by_name_.try_emplace(file_.nodes[id].name, id);
      if (!is_new) entry->second.reset();
    }
    by_name_.erase("");
  }

  Status Link() && {
    OPLINE_LET(owners, MoveStepsToFile(subject_, file_, [&](Step& /*step*/, const Node& layer) {
                 return Find(layer);
               }));
    for (const StepId id : subject_.steps) {
      Step& step = subject_.profile.steps[id];
      const std::optional<NodeId> node = Named(step.name);
      if (step.kind != StepKind::kUnmapped || !node) continue;
      step.kind = StepKind::kLayer;
      step.layers = {*node};
      owners[*node] = id;
    }
    SettleShapes();
    const Dataflow flow(file_);
    const IdVector<SubgraphId, bool> inlined(file_.subgraphs.size(), false);
    AdoptFile(subject_.model, std::move(file_), flow, owners, inlined);
    return {};
  }

 private:
  std::optional<NodeId> Named(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : std::nullopt;
  }

  Placement Find(const Node& layer) {
    std::optional<NodeId> id = Named(layer.name);
    if (!id) id = NodeAtPositionOf(file_, layer);
    if (!id) return {};
    const Node& node = file_.nodes[*id];
    // Runtimes spell types in their own ways.
    if (!layer.type.empty() && IsProduct(layer.type) != IsProduct(node.type)) return {};
    for (std::size_t i = 0; i < std::min(layer.inputs.size(), node.inputs.size()); ++i) {
      const Tensor& stored = file_.tensors[node.inputs[i]];
      if (!DifferInSize(subject_.model.graph.tensors[layer.inputs[i]], stored)) continue;
      if (stored.is_initializer && IsProduct(node.type) && i == 1) return {};
      if (!stored.is_initializer && i == 0) was_resized_ = true;
    }
    return {{*id}};
  }

  // The file has no rules for its inner shapes, only their values for one set of inputs.
  void SettleShapes() {
    std::vector<Input> stored;
    for (const TensorId id : file_.subgraphs[kMainGraph].inputs)
      stored.push_back({file_.tensors[id].name, file_.tensors[id].type});
    const std::optional<std::vector<Input>>& given = subject_.inputs.common;
    if (given) subject_.model.shapes_for = stored;
    if (!was_resized_ && (!given || FitsShapes(stored, *given))) return;
    for (Tensor& tensor : file_.tensors) {
      if (!tensor.is_initializer) tensor.type.shape.reset();
    }
    subject_.inputs.ApplyTo(file_);
    subject_.model.shapes_for = given;
    subject_.model.warnings.emplace_back(
        "shapes and costs are left out: the model's file has them only for inputs of other sizes");
  }

  const ModelSteps& subject_;
  Graph file_;
  std::unordered_map<std::string, std::optional<NodeId>> by_name_;  // Empty if several have it.
  bool was_resized_ = false;
};

}  // namespace

Status LinkByPlaceOrName(const ModelSteps& subject, Graph file) {
  return PlaceOrNameLinker(subject, std::move(file)).Link();
}

}  // namespace opline::link
