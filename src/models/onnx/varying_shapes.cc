#include "models/onnx/varying_shapes.h"

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "models/onnx/declared_shapes.h"

namespace opline::onnx {
namespace {

// From which position on the values of an operator's inputs decide its outputs' shapes.
std::optional<std::size_t> FirstShapeOperand(const Node& node) {
  // Nothing is known of a custom operator, or of a part that a backend compiled.
  const bool is_known = IsOneOf(node.domain, {"", "ai.onnx", "ai.onnx.ml"}) ||
                        node.domain.starts_with("com.microsoft") ||
                        node.domain.starts_with("com.ms.");
  if (!is_known || node.type.ends_with("Search") || node.type.ends_with("Window") ||
      IsOneOf(node.type,
              {"NonZero", "NonMaxSuppression", "Unique", "Range", "ConstantOfShape", "Sampling",
               "StringSplit", "StringNormalizer", "Tokenizer", "ImageDecoder", "MelWeightMatrix",
               "RemovePadding", "EPContext", "OptionalGetElement"}))
    return 0;
  if (node.type.starts_with("Reduce") || node.type.starts_with("Sequence") ||
      IsOneOf(
          node.type,
          {"Compress",      "Reshape",   "Expand",     "Tile",          "Slice",  "DynamicSlice",
           "Pad",           "Resize",    "Upsample",   "TopK",          "Split",  "SplitToSequence",
           "Squeeze",       "Unsqueeze", "ExpandDims", "OneHot",        "Col2Im", "AffineGrid",
           "CenterCropPad", "DFT",       "STFT",       "RestorePadding"}))
    return 1;
  if (IsOneOf(node.type, {"MaxUnpool", "ConvTransposeWithDynamicPads"})) return 2;
  if (IsOneOf(node.type, {"CropAndResize"})) return 3;
  return std::nullopt;
}

bool IsRandom(const Node& node) {
  return node.type.starts_with("Random") ||
         IsOneOf(node.type, {"Bernoulli", "Multinomial", "Sampling"});
}

class VariationFinder {
 public:
  VariationFinder(const Graph& graph, const IdVector<TensorId, std::optional<Shape>>& seen)
      : graph_(graph),
        seen_(seen),
        trusts_file_(!DeclaresOneRunsShapes(graph)),
        values_(graph.tensors.size(), false),
        shapes_(graph.tensors.size(), false) {}

  IdVector<TensorId, bool> Find(bool inputs_change) && {
    for (const TensorId id : graph_.subgraphs[kMainGraph].inputs) {
      const bool can_be_fed =
          !graph_.tensors[id].is_initializer || graph_.inputs_override_initializers;
      Mark(id, inputs_change && can_be_fed, false);
    }
    // A loop feeds its body's outputs back, so one pass may not do.
    const std::vector<NodeId> order = graph_.TopologicalOrder();
    while (std::exchange(has_changed_, false)) {
      for (const NodeId id : order) Visit(graph_.nodes[id]);
    }
    return std::move(shapes_);
  }

 private:
  static bool Any(const IdVector<TensorId, bool>& marks, std::span<const TensorId> tensors) {
    return std::any_of(tensors.begin(), tensors.end(), [&](TensorId id) { return marks[id]; });
  }

  void Mark(TensorId id, bool value_varies, bool shape_varies) {
    if (id == kNoTensor) return;
    const std::optional<Shape>& declared = graph_.tensors[id].type.shape;
    const bool is_fixed = trusts_file_ && declared && ElementCount(*declared);
    const bool shape = shapes_[id] || (shape_varies && !is_fixed);
    const bool value = values_[id] || value_varies || shape_varies;
    has_changed_ = has_changed_ || shape != shapes_[id] || value != values_[id];
    shapes_[id] = shape;
    values_[id] = value;
  }

  void Visit(const Node& node) {
    if (node.type == "If" && !node.bodies.empty()) return VisitIf(node);
    if (node.type == "Loop" && !node.bodies.empty()) return VisitLoop(node);
    const std::span<const TensorId> inputs = node.inputs;
    const std::size_t first = std::min(FirstShapeOperand(node).value_or(SIZE_MAX), inputs.size());
    bool shape = Any(shapes_, inputs) || Any(values_, inputs.subspan(first));
    bool value = IsRandom(node) || (!IsOneOf(node.type, {"Shape", "Size"}) && Any(values_, inputs));
    for (const SubgraphId id : node.bodies) {
      const Subgraph& body = graph_.subgraphs[id];
      shape = shape || Any(shapes_, body.outputs);
      value = value || Any(values_, body.outputs);
      for (const TensorId input : body.inputs) Mark(input, value, shape);
    }
    for (const TensorId output : node.outputs) Mark(output, value, shape);
    // The value of its total length sizes the cache that it returns, and nothing else.
    if (node.type != "GroupQueryAttention" || !values_[node.Input(6)]) return;
    for (std::size_t i = 1; i < node.outputs.size(); ++i) Mark(node.outputs[i], true, true);
  }

  // The body takes a counter, a condition and what is carried from round to round. It returns the
  // next condition, what is carried, and slices that the loop stacks up.
  void VisitLoop(const Node& node) {
    const Subgraph& body = graph_.subgraphs[node.bodies.front()];
    if (body.inputs.size() < 2 || body.outputs.size() + 1 < body.inputs.size()) return;
    const bool rounds_vary =
        values_[node.Input(0)] || values_[node.Input(1)] || values_[body.outputs.front()];
    Mark(body.inputs[0], rounds_vary, false);
    Mark(body.inputs[1], rounds_vary, false);
    for (std::size_t i = 1; i < body.outputs.size(); ++i) {
      const TensorId result = body.outputs[i];
      bool value = rounds_vary || values_[result];
      bool shape = rounds_vary || shapes_[result];
      if (i + 1 < body.inputs.size()) {
        const TensorId first = node.Input(i + 1), given = body.inputs[i + 1];
        // What one round gave back in the shape that it came in, any number of rounds will.
        const std::optional<Shape>& seen = seen_[given];
        const bool is_steady =
            given == result || (seen && ElementCount(*seen) && seen == seen_[result]);
        value = value || values_[first];
        shape = shapes_[first] || shapes_[result] || (rounds_vary && !is_steady);
        Mark(given, value, shape);
      }
      Mark(node.Output(i - 1), value, shape);
    }
  }

  void VisitIf(const Node& node) {
    const bool branch_varies = values_[node.Input(0)];
    for (const SubgraphId id : node.bodies) {
      const std::vector<TensorId>& results = graph_.subgraphs[id].outputs;
      for (std::size_t i = 0; i < results.size(); ++i)
        Mark(node.Output(i), values_[results[i]], branch_varies || shapes_[results[i]]);
    }
  }

  const Graph& graph_;
  const IdVector<TensorId, std::optional<Shape>>& seen_;
  bool trusts_file_;
  IdVector<TensorId, bool> values_;
  IdVector<TensorId, bool> shapes_;
  bool has_changed_ = true;
};

}  // namespace

IdVector<TensorId, bool> FindVaryingShapes(const Graph& graph, bool inputs_change,
                                           const IdVector<TensorId, std::optional<Shape>>& seen) {
  return VariationFinder(graph, seen).Find(inputs_change);
}

}  // namespace opline::onnx
