#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/id_vector.h"
#include "base/tensor_type.h"
#include "graph/operators.h"
#include "graph/work.h"

namespace opline {

enum class NodeId : std::uint32_t {};
enum class TensorId : std::uint32_t {};
enum class SubgraphId : std::uint32_t {};

// Stands in for an optional input or output that was left out.
inline constexpr TensorId kNoTensor{0};
inline constexpr SubgraphId kMainGraph{0};

struct Tensor {
  std::string name;
  TensorType type;
  std::vector<std::string> extent_names;  // Of symbolic extents; empty, or one for each axis.
  SubgraphId subgraph = kMainGraph;
  std::optional<NodeId> producer;
  bool is_initializer = false;
  std::optional<std::vector<double>> values;  // Known only for very small constants.
};

// std::monostate is a value too large to keep.
using AttributeValue =
    std::variant<std::monostate, std::int64_t, double, std::string, std::vector<std::int64_t>,
                 std::vector<double>, std::vector<std::string>, TensorId>;

struct Attribute {
  std::string name;
  AttributeValue value;
  bool is_setting = false;  // It says how the layer computes, and not with what: it is no secret.
  bool operator==(const Attribute&) const = default;
};

// Of a convolution in two dimensions. Each pair is (height, width).
struct ConvolutionFacts {
  bool has_channels_last = false;
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> dilation{1, 1};
  // Before and after the image. Empty if it follows from shapes that are unknown.
  std::optional<std::array<std::array<std::int64_t, 2>, 2>> padding{};
  std::optional<std::uint8_t> bias_input{};  // Where it would be.
};

// What analysis goes by. The SDK or the model's format declares them, and DeclareStandardFacts
// fills in what they leave open.
struct LayerFacts {
  bool MayBeParameter(std::size_t input) const {
    return (parameter_inputs.value_or(UINT32_MAX) >> std::min<std::size_t>(input, 31) & 1) != 0;
  }

  OperatorKind kind = OperatorKind::kUnknown;
  // The part of the author's program that it came from. Each is empty if unknown.
  std::string module;        // "encoder.layer.3.attention.query"
  std::string module_class;  // "Linear"
  std::string source;        // "model.py:88"
  std::string role;          // In a transformer: "attention", "feed-forward", "norm" and so on.
  std::optional<Arithmetic> arithmetic;
  // A bit for each input that can be learnt, as opposed to scales, zero points and sizes. The last
  // bit stands for all further inputs.
  std::optional<std::uint32_t> parameter_inputs;
  std::uint8_t weight_input = 1;            // Of a convolution or a matmul.
  std::optional<bool> has_integer_weights;  // And multiplies them as such.
  // What it reads is not its inputs: only part of a cache, or weights that are not described.
  bool has_unknown_traffic = false;
  std::shared_ptr<const ConvolutionFacts> convolution{};
};

// In the model as written, a node is a layer.
struct Node {
  std::string name;          // As written: it may be empty or shared.
  std::string runtime_name;  // As the runtime was given it.
  std::string type;
  std::string domain;
  SubgraphId subgraph = kMainGraph;
  std::uint32_t index = 0;
  std::vector<Attribute> attributes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<SubgraphId> bodies;
  LayerFacts facts{};

  // Null if the attribute is absent or of another type.
  template <typename T>
  const T* Find(std::string_view attribute_name) const {
    for (const Attribute& attribute : attributes) {
      if (attribute.name == attribute_name) return std::get_if<T>(&attribute.value);
    }
    return nullptr;
  }
  template <typename T>
  T Get(std::string_view attribute_name, const T& otherwise) const {
    const T* value = Find<T>(attribute_name);
    return value != nullptr ? *value : otherwise;
  }
  TensorId Input(std::size_t i) const { return i < inputs.size() ? inputs[i] : kNoTensor; }
  TensorId Output(std::size_t i) const { return i < outputs.size() ? outputs[i] : kNoTensor; }
};

// The main graph, the body of an If or Loop, or one call of a local function. The nodes of a call
// read and write the caller's own tensors, so the calling node is no part of the dataflow.
struct Subgraph {
  std::optional<NodeId> parent;
  std::string role;  // The attribute that holds it, or the function's name.
  bool is_call = false;
  std::vector<NodeId> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::string name{};
};

// "layer1.conv/node_Conv_313", unless the name has the layer's module already.
std::string WithModule(const std::string& name, const Node& layer);

struct Graph {
  IdVector<NodeId, Node> nodes;
  IdVector<TensorId, Tensor> tensors{1};
  IdVector<SubgraphId, Subgraph> subgraphs{1};
  bool inputs_override_initializers = false;
  bool is_known_by_layer_names = false;  // To viewers, which otherwise go by a layer's output.
  std::string format;                    // Of the file that it was read from, such as "onnx".
  // Of the sample inputs that the file holds. They decide what the user leaves open.
  std::map<TensorId, Shape> sample_shapes;

  bool IsCall(NodeId node) const {
    return !nodes[node].bodies.empty() && subgraphs[nodes[node].bodies.front()].is_call;
  }
  // For a graph that was described layer by layer. If it marks weights, then every other tensor
  // that no layer makes is one of its inputs.
  void FindInputsBesideWeights();
  // Producers before consumers, whatever the order of the file. A cycle is broken somewhere.
  std::vector<NodeId> TopologicalOrder() const;
  // "0:12": the subgraph and the position in it.
  std::string Address(NodeId node) const;
  // The name, or for a node without one its type and place: "Conv#12".
  std::string DisplayName(NodeId node) const;
  // By subgraph, then by position.
  bool Before(NodeId a, NodeId b) const;
};

}  // namespace opline
