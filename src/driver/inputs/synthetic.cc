#include "driver/inputs/synthetic.h"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "base/strings.h"

namespace opline {
namespace {

ElementSource Constant(Element value) {
  return [value](std::size_t) { return value; };
}

// The rows of the smallest table that the input indexes, if it is known to index one.
std::optional<std::int64_t> TableSize(const Graph& graph, TensorId input) {
  std::optional<std::int64_t> size;
  std::unordered_set<TensorId> copies = {input};
  for (const NodeId id : graph.TopologicalOrder()) {
    const Node& node = graph.nodes[id];
    if (copies.contains(node.Input(0)) && node.Output(0) != kNoTensor &&
        IsOneOf(node.type, {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze",
                            "Transpose", "Unsqueeze"})) {
      copies.insert(node.Output(0));
    }
    if (!node.type.starts_with("Gather") || !copies.contains(node.Input(1))) continue;
    const Tensor* table = &graph.tensors[node.Input(0)];
    if (table->producer &&
        IsOneOf(graph.nodes[*table->producer].type, {"DequantizeLinear", "Cast"})) {
      table = &graph.tensors[graph.nodes[*table->producer].Input(0)];
    }
    const Shape shape = table->type.shape.value_or(Shape());
    auto axis = node.Get<std::int64_t>("axis", 0);
    if (axis < 0) axis += std::ssize(shape);
    const bool known = axis >= 0 && axis < std::ssize(shape) && shape[axis] > 0;
    // GatherND indexes several axes at once. 0 is valid for any table.
    const std::int64_t rows = known && node.type != "GatherND" ? shape[axis] : 1;
    size = std::min(size.value_or(rows), rows);
  }
  return size;
}

// "input_lengths" goes with "input": the full length is that input's longest open axis.
std::int64_t FullLength(const Graph& graph, const std::vector<runner::Input>& all) {
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
    const Tensor& tensor = graph.tensors[id];
    const auto input =
        std::find_if(all.begin(), all.end(), [&](auto& one) { return one.name == tensor.name; });
    if (input == all.end() || input->shape.size() < 2) continue;
    std::int64_t longest = 0;
    for (std::size_t axis = 0; tensor.type.shape && axis < input->shape.size(); ++axis) {
      if ((*tensor.type.shape)[axis] < 0) longest = std::max(longest, input->shape[axis]);
    }
    return longest > 1 ? longest : input->shape[1];
  }
  return 1;
}

ElementSource Integers(const Graph& graph, TensorId id, const runner::Input& input,
                       const std::vector<runner::Input>& all, const std::string& name) {
  const bool is_byte = input.data_type.ends_with("int8");
  std::int64_t limit = TableSize(graph, id).value_or(is_byte ? 128 : 0);
  if (is_byte) limit = std::min<std::int64_t>(limit, 128);
  if (input.data_type.ends_with("int16")) limit = std::min<std::int64_t>(limit, INT16_MAX);
  if (Contains(name, "token_type") || Contains(name, "segment")) return Constant(0);
  if (Contains(name, "position") && !input.shape.empty()) {
    const auto length = static_cast<std::size_t>(limit > 0 ? std::min(limit, input.shape.back())
                                                           : input.shape.back());
    return [length](std::size_t i) { return static_cast<Element>(i % length); };
  }
  if (limit > 0) {
    return [limit, random = std::mt19937_64()](std::size_t) mutable {
      return static_cast<Element>(random() % static_cast<std::uint64_t>(limit));
    };
  }
  if (name == "sr" || Contains(name, "sample_rate") || Contains(name, "sampling_rate")) {
    return Constant(16000);
  }
  if (Contains(name, "len") && input.shape.size() <= 1) {
    return Constant(static_cast<Element>(FullLength(graph, all)));
  }
  return Constant(1);  // Valid as a count, a divisor and nearly any index.
}

}  // namespace

ElementSource SyntheticValues(const Graph& graph, TensorId id, const runner::Input& input,
                              const std::vector<runner::Input>& all) {
  const std::string name = AsciiLower(input.name);
  // A mask lets everything through; one that marks padding does so with zeros.
  if (Contains(name, "mask")) return Constant(Contains(name, "pad") ? 0 : 1);
  // A decoder's switch for reading a cache that these inputs do not fill.
  if (input.data_type == "bool") return Constant(Contains(name, "use_cache") ? 0 : 1);
  if (Contains(input.data_type, "int")) return Integers(graph, id, input, all, name);
  // A lone number is a setting (a scale, a speed, a temperature), for which 1 is neutral.
  if (ElementCount(input.shape) == 1) return Constant(1);
  // Positive, for the sake of Log and Sqrt, and far from the denormals that slow arithmetic.
  return [random = std::mt19937()](std::size_t) mutable {
    return static_cast<Element>(random() % 1023 + 1) / 1024;
  };
}

}  // namespace opline
