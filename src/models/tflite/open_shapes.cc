#include "models/tflite/open_shapes.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/strings.h"

namespace opline::tflite {
namespace {

// From which position on the values of an operator's inputs decide its outputs' shapes.
std::size_t FirstSizingInput(std::string_view type) {
  if (IsOneOf(type, {"WHERE", "UNIQUE", "RANGE", "FILL", "NON_MAX_SUPPRESSION_V4",
                     "NON_MAX_SUPPRESSION_V5", "SPARSE_TO_DENSE", "IF"}))
    return 0;
  const bool by_later = IsOneOf(
      type, {"RESHAPE", "SLICE", "STRIDED_SLICE", "TILE", "BROADCAST_TO", "PAD", "PADV2", "TOPK_V2",
             "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "SEGMENT_SUM", "SPLIT_V"});
  return by_later ? 1 : SIZE_MAX;
}

class Reopener {
 public:
  Reopener(Graph& graph, const std::map<TensorId, Shape>& signatures)
      : graph_(graph),
        signatures_(signatures),
        is_data_(graph.tensors.size(), false),
        is_open_(graph.tensors.size(), false) {}

  void Run() && {
    for (const Subgraph& subgraph : graph_.subgraphs) {
      for (const TensorId input : subgraph.inputs) is_data_[input] = input != kNoTensor;
    }
    // Each pass crosses one more border between subgraphs.
    constexpr int kMostPasses = 16;
    for (int pass = 0; pass < kMostPasses && std::exchange(has_changed_, false); ++pass) {
      for (const Node& node : graph_.nodes) Visit(node);
    }
  }

 private:
  static bool Any(const IdVector<TensorId, bool>& marks, std::span<const TensorId> tensors) {
    return std::ranges::any_of(tensors, [&](TensorId id) { return marks[id]; });
  }

  void Reopen(std::span<const TensorId> tensors) {
    for (const TensorId id : tensors) {
      const auto signature = signatures_.find(id);
      if (signature == signatures_.end() || is_open_[id]) continue;
      is_open_[id] = has_changed_ = true;
      graph_.tensors[id].type.shape = signature->second;
    }
  }

  double Elements(TensorId id) const {
    return static_cast<double>(
        ElementCount(graph_.tensors[id].type.shape.value_or(Shape())).value_or(-1));
  }

  bool LosesElements(const Node& node) const {
    if (node.type == "RESHAPE") return Elements(node.Input(0)) != Elements(node.Output(0));
    if (node.type != "CONCATENATION") return false;
    double sum = 0;
    for (const TensorId input : node.inputs) sum += Elements(input);
    return sum != Elements(node.Output(0));
  }

  void Visit(const Node& node) {
    const std::span<const TensorId> inputs = node.inputs;
    bool is_open =
        Any(is_open_, inputs) || LosesElements(node) ||
        Any(is_data_, inputs.subspan(std::min(FirstSizingInput(node.type), inputs.size())));
    std::vector<const Subgraph*> bodies;
    for (const auto& [name, value, is_setting] : node.attributes) {
      const auto* number = std::get_if<std::int64_t>(&value);
      if (name.ends_with("_subgraph_index") && number != nullptr && *number > 0 &&
          *number < std::ssize(graph_.subgraphs))
        bodies.push_back(&graph_.subgraphs[static_cast<SubgraphId>(*number)]);
    }
    for (const Subgraph* body : bodies) is_open = is_open || Any(is_open_, body->outputs);
    const bool is_data = !IsOneOf(node.type, {"SHAPE", "RANK"}) && Any(is_data_, inputs);
    for (const TensorId output : node.outputs)
      is_data_[output] = output != kNoTensor && (is_data || is_open);
    if (!is_open) return;
    Reopen(node.outputs);
    for (const Subgraph* body : bodies) Reopen(body->inputs);
  }

  Graph& graph_;
  const std::map<TensorId, Shape>& signatures_;
  IdVector<TensorId, bool> is_data_;  // Its values depend on the inputs' values.
  IdVector<TensorId, bool> is_open_;
  bool has_changed_ = true;
};

}  // namespace

void ReopenWrongShapes(Graph& graph, const std::map<TensorId, Shape>& signatures) {
  if (!signatures.empty()) Reopener(graph, signatures).Run();
}

}  // namespace opline::tflite
