#include "runtimes/onnxruntime/hook/executed_model.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "models/onnx/bytes/schema.h"

namespace opline::onnxruntime {
namespace {

using Message = protozero::pbf_writer;

struct NameScope {
  bool Has(std::string_view name) const {
    return names.contains(name) || (outer != nullptr && outer->Has(name));
  }

  const NameScope* outer;
  std::unordered_set<std::string_view> names{};
};

// What the nodes of a graph and of its bodies know of each name.
using Arguments = std::unordered_map<std::string_view, const LiveArgument*>;

void GatherArguments(const LiveGraph& graph, Arguments& arguments) {
  for (const LiveNode& node : graph.nodes) {
    for (const auto* side : {&node.inputs, &node.outputs}) {
      for (const LiveArgument& argument : *side) {
        const LiveArgument*& known = arguments[argument.name];
        if (known == nullptr || (argument.is_constant && !known->is_constant)) known = &argument;
      }
    }
  }
  Arguments inner;
  for (const LiveNode& node : graph.nodes) {
    for (const LiveGraph& body : node.bodies) GatherArguments(body, inner);
    for (const std::string& name : node.implicit_inputs) {
      if (const auto found = inner.find(name); found != inner.end()) arguments.insert(*found);
    }
    if (!inner.empty()) inner = {};
  }
}

void AddValueInfo(Message& graph, std::uint32_t tag, const LiveArgument& argument) {
  Message value(graph, tag);
  value.add_string(onnx::value_info::kName, argument.name);
  if (argument.type.element == 0) return;
  Message type(value, onnx::value_info::kType);
  Message tensor(type, onnx::type::kTensor);
  tensor.add_int32(onnx::tensor_type::kElementType, argument.type.element);
  const auto extents = argument.type.shape();
  if (!extents) return;
  std::string shape;
  for (const std::int64_t extent : *extents) {
    std::string dimension;
    if (extent >= 0) Message(dimension).add_int64(onnx::dimension::kValue, extent);
    Message(shape).add_message(onnx::shape::kDimension, dimension);
  }
  tensor.add_message(onnx::tensor_type::kShape, shape);
}

void AddInitializer(Message& graph, const LiveArgument& argument) {
  Message tensor(graph, onnx::graph::kInitializer);
  tensor.add_string(onnx::tensor::kName, argument.name);
  tensor.add_int32(onnx::tensor::kDataType, argument.type.element);
  const auto extents = argument.type.shape();
  if (!extents) return tensor.add_bool(onnx::kOmittedField, true);
  for (const std::int64_t extent : *extents) tensor.add_int64(onnx::tensor::kDims, extent);
  if (!argument.values.empty()) tensor.add_bytes(onnx::tensor::kRawData, argument.values);
}

void AddAttribute(Message& node, const LiveAttribute& given) {
  Message attribute(node, onnx::node::kAttribute);
  attribute.add_string(onnx::attribute::kName, given.name);
  if (const auto* integer = std::get_if<std::int64_t>(&given.value)) {
    attribute.add_uint32(onnx::attribute::kType, onnx::attribute_type::kInt);
    attribute.add_int64(onnx::attribute::kInt, *integer);
  } else if (const auto* real = std::get_if<float>(&given.value)) {
    attribute.add_uint32(onnx::attribute::kType, onnx::attribute_type::kFloat);
    attribute.add_float(onnx::attribute::kFloat, *real);
  } else if (const auto* text = std::get_if<std::string>(&given.value)) {
    attribute.add_uint32(onnx::attribute::kType, onnx::attribute_type::kString);
    attribute.add_string(onnx::attribute::kString, *text);
  } else if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&given.value)) {
    attribute.add_uint32(onnx::attribute::kType, onnx::attribute_type::kInts);
    attribute.add_packed_int64(onnx::attribute::kInts, integers->begin(), integers->end());
  } else {
    attribute.add_bool(onnx::kOmittedField, true);
  }
}

std::string GraphMessage(const LiveGraph& live, const NameScope* outer);

void AddNode(Message& graph, const LiveNode& live, const NameScope& scope) {
  Message node(graph, onnx::graph::kNode);
  for (const LiveArgument& input : live.inputs) node.add_string(onnx::node::kInput, input.name);
  for (const LiveArgument& output : live.outputs) node.add_string(onnx::node::kOutput, output.name);
  node.add_string(onnx::node::kName, live.name);
  node.add_string(onnx::node::kOpType, live.type);
  node.add_string(onnx::node::kDomain, live.domain);
  for (const LiveAttribute& attribute : live.attributes) {
    const auto holds_it = [&](const LiveGraph& body) { return body.role == attribute.name; };
    if (std::none_of(live.bodies.begin(), live.bodies.end(), holds_it))
      AddAttribute(node, attribute);
  }
  for (const LiveGraph& body : live.bodies) {
    Message attribute(node, onnx::node::kAttribute);
    attribute.add_string(onnx::attribute::kName, body.role);
    attribute.add_uint32(onnx::attribute::kType, onnx::attribute_type::kGraph);
    attribute.add_message(onnx::attribute::kGraph, GraphMessage(body, &scope));
  }
}

std::string GraphMessage(const LiveGraph& live, const NameScope* outer) {
  Arguments arguments;
  GatherArguments(live, arguments);
  const auto known = [&](const std::string& name) {
    const auto found = arguments.find(name);
    return found != arguments.end() ? *found->second : LiveArgument{name};
  };
  std::string bytes;
  Message graph(bytes);
  NameScope scope{outer, {""}};
  for (const std::string& name : live.inputs) {
    scope.names.insert(name);
    const LiveArgument input = known(name);
    AddValueInfo(graph, onnx::graph::kInput, input);
    if (input.is_constant) AddInitializer(graph, input);
  }
  for (const LiveNode& node : live.nodes) {
    for (const LiveArgument& output : node.outputs) {
      if (scope.names.insert(output.name).second)
        AddValueInfo(graph, onnx::graph::kValueInfo, output);
    }
  }
  // What nothing produces is an initializer. A weight that was packed is not known as a constant.
  const auto use = [&](const std::string& name) {
    if (scope.Has(name)) return;
    scope.names.insert(name);
    AddInitializer(graph, known(name));
  };
  for (const LiveNode& node : live.nodes) {
    for (const LiveArgument& input : node.inputs) use(input.name);
    for (const std::string& name : node.implicit_inputs) use(name);
  }
  for (const std::string& name : live.outputs) {
    use(name);
    AddValueInfo(graph, onnx::graph::kOutput, known(name));
  }
  for (const LiveNode& node : live.nodes) AddNode(graph, node, scope);
  return bytes;
}

}  // namespace

std::string HeaderOf(std::string_view model) {
  std::string header;
  for (onnx::Field field(model); field.Next();) {
    if (field.tag() == onnx::model::kIrVersion || field.tag() == onnx::model::kOpset)
      header += field.raw();
  }
  return header;
}

std::string ExecutedModel(const LiveGraph& graph, std::string_view header) {
  std::string model(header);
  Message(model).add_message(onnx::model::kGraph, GraphMessage(graph, nullptr));
  return model;
}

}  // namespace opline::onnxruntime
