#include "models/onnx/reader.h"

#include <deque>
#include <map>
#include <tuple>

#include "base/text_map.h"
#include "models/onnx/bytes/schema.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/modules.h"
#include "models/onnx/values.h"

namespace opline::onnx {
namespace {

// Functions that call functions can describe vastly more nodes than the file holds.
constexpr std::size_t kMaxNodes = 2'000'000;

struct TooLarge {};

class GraphReader {
 public:
  Graph Read(std::string_view model) && {
    for (const std::string_view message : FindAll(model, model::kFunction)) {
      functions_[{FindBytes(message, function::kDomain), FindBytes(message, function::kName),
                  FindBytes(message, function::kOverload)}] = {message};
    }
    const std::string_view main = FindBytes(model, model::kGraph);
    graph_.inputs_override_initializers = InputsOverrideInitializers(model);
    graph_.format = "onnx";
    graph_.subgraphs[kMainGraph].name = FindBytes(main, graph::kName);
    // Growing would copy every node, and leave holes in the heap that later allocations scatter
    // over.
    const std::size_t nodes = CountNodes(FindAll(main, graph::kNode), 0);
    const std::size_t tensors = nodes + nodes / 8 + FindAll(main, graph::kInitializer).size();
    graph_.nodes.reserve(nodes);
    graph_.tensors.reserve(tensors);
    Scope scope{.subgraph = kMainGraph};
    scope.tensors.Reserve(tensors);
    ReadBody(main, std::move(scope));
    for (; !calls_.empty(); calls_.pop_front()) ReadCall(calls_.front());
    SettleModules(graph_);
    return std::move(graph_);
  }

 private:
  struct Function {
    std::string_view message;
    std::optional<std::size_t> expanded_size{};
  };
  struct Call {
    NodeId node;
    std::string_view function;
  };
  struct Scope {
    SubgraphId subgraph;
    const Scope* outer = nullptr;
    std::string name_prefix{};
    std::vector<Attribute> arguments{};  // Of the function call that it lies in.
    TextMap<TensorId> tensors{};
  };

  Function* Callee(std::string_view message) {
    if (functions_.empty()) return nullptr;
    const auto found =
        functions_.find({FindBytes(message, node::kDomain), FindBytes(message, node::kOpType),
                         FindBytes(message, node::kOverload)});
    return found == functions_.end() ? nullptr : &found->second;
  }

  std::size_t CountNodes(const std::vector<std::string_view>& nodes, int depth) {
    if (depth > kMaxGraphDepth) throw TooLarge();
    std::size_t count = nodes.size();
    for (const std::string_view message : nodes) {
      if (Function* callee = Callee(message)) {
        if (!callee->expanded_size) {
          callee->expanded_size = CountNodes(FindAll(callee->message, function::kNode), depth + 1);
        }
        count += callee->expanded_size.value_or(0);
      }
      for (const std::string_view attribute : FindAll(message, node::kAttribute)) {
        const std::string_view body = FindBytes(attribute, attribute::kGraph);
        if (!body.empty()) count += CountNodes(FindAll(body, graph::kNode), depth + 1);
      }
      if (count > kMaxNodes) throw TooLarge();
    }
    return count;
  }

  TensorId Define(Scope& scope, std::string_view name) {
    if (name.empty()) return kNoTensor;
    const auto next = static_cast<TensorId>(graph_.tensors.size());
    const TensorId id = scope.tensors.Insert(name, next);
    if (id == next) graph_.tensors.Add({.name = std::string(name), .subgraph = scope.subgraph});
    return id;
  }

  TensorId Resolve(Scope& scope, std::string_view name) {
    for (const Scope* around = &scope; around != nullptr; around = around->outer) {
      if (const TensorId* found = around->tensors.Find(name)) return *found;
    }
    return Define(scope, name);
  }

  void Declare(TensorId id, std::string_view message) {
    Tensor& tensor = graph_.tensors[id];
    if (id != kNoTensor && !tensor.is_initializer) ReadDeclaredType(message, tensor);
  }

  void ReadBody(std::string_view message, Scope scope) {
    for (const std::string_view initializer : FindAll(message, graph::kInitializer)) {
      Tensor tensor = ReadTensor(initializer);
      tensor.subgraph = scope.subgraph;
      const TensorId id = graph_.tensors.Add(std::move(tensor));
      const std::string_view name = FindBytes(initializer, tensor::kName);
      if (!name.empty()) scope.tensors[name] = id;
    }
    for (const std::string_view input : FindAll(message, graph::kInput)) {
      const TensorId id = Define(scope, FindBytes(input, value_info::kName));
      Declare(id, input);
      graph_.subgraphs[scope.subgraph].inputs.push_back(id);
    }
    ReadNodes(FindAll(message, graph::kNode), scope);
    for (const std::string_view info : FindAll(message, graph::kValueInfo)) {
      const TensorId* found = scope.tensors.Find(FindBytes(info, value_info::kName));
      if (found != nullptr && graph_.tensors[*found].producer) Declare(*found, info);
    }
    for (const std::string_view output : FindAll(message, graph::kOutput)) {
      const TensorId id = Resolve(scope, FindBytes(output, value_info::kName));
      if (graph_.tensors[id].producer) Declare(id, output);
      graph_.subgraphs[scope.subgraph].outputs.push_back(id);
    }
  }

  void ReadNodes(const std::vector<std::string_view>& nodes, Scope& scope) {
    // Runtimes accept nodes in any order, so every output is known before any input is looked up.
    for (const std::string_view message : nodes) {
      for (const std::string_view output : FindAll(message, node::kOutput)) Define(scope, output);
    }
    for (const std::string_view message : nodes) ReadNode(message, scope);
  }

  void ReadNode(std::string_view message, Scope& scope) {
    std::vector<NodeId>& siblings = graph_.subgraphs[scope.subgraph].nodes;
    Node node{.subgraph = scope.subgraph, .index = static_cast<std::uint32_t>(siblings.size())};
    const NodeId id = siblings.emplace_back(graph_.nodes.Add({}));
    std::optional<std::string_view> written_name;
    for (Field field(message); field.Next();) {
      switch (field.tag()) {
        case node::kInput:
          node.inputs.push_back(Resolve(scope, field.Bytes()));
          break;
        case node::kOutput:
          node.outputs.push_back(Define(scope, field.Bytes()));
          break;
        case node::kName:
          node.runtime_name = field.Bytes();
          break;
        case kWrittenNameField:
          written_name = field.Bytes();
          break;
        case kModuleField:
          node.facts.module = field.Bytes();
          break;
        case kModuleClassField:
          node.facts.module_class = field.Bytes();
          break;
        case kSourceField:
          node.facts.source = field.Bytes();
          break;
        case node::kOpType:
          node.type = field.Bytes();
          break;
        case node::kDomain:
          node.domain = field.Bytes();
          break;
        case node::kAttribute:
          ReadAttribute(field.Bytes(), id, node, scope);
          break;
        default:
          break;
      }
    }
    node.name = written_name.value_or(node.runtime_name);
    if (!scope.name_prefix.empty()) {
      if (node.name.empty()) node.name = node.type + "#" + std::to_string(node.index);
      node.name.insert(0, scope.name_prefix + (node.name.starts_with('/') ? "" : "/"));
    }
    for (const TensorId output : node.outputs) {
      if (output != kNoTensor) graph_.tensors[output].producer = id;
    }
    if (node.type == "Constant" && node.Output(0) != kNoTensor) SetConstant(node);
    if (const Function* callee = Callee(message)) calls_.push_back({id, callee->message});
    graph_.nodes[id] = std::move(node);
  }

  void ReadAttribute(std::string_view message, NodeId id, Node& node, const Scope& scope) {
    const std::string name(FindBytes(message, attribute::kName));
    if (const auto bodies = FindAll(message, attribute::kGraph); !bodies.empty()) {
      node.bodies.push_back(graph_.subgraphs.Add({.parent = id, .role = name}));
      ReadBody(bodies.back(), {node.bodies.back(), &scope, scope.name_prefix, scope.arguments});
    } else if (const auto argument = FindBytes(message, attribute::kReference); !argument.empty()) {
      for (const Attribute& given : scope.arguments) {
        if (given.name == argument) return node.attributes.push_back({name, given.value});
      }
    } else {
      node.attributes.push_back({name, ReadAttributeValue(message, graph_)});
    }
  }

  void SetConstant(const Node& node) {
    Tensor& output = graph_.tensors[node.Output(0)];
    if (const auto* value = node.Find<TensorId>("value")) {
      output.type = graph_.tensors[*value].type;
      output.values = graph_.tensors[*value].values;
    } else if (const auto* ints = node.Find<std::vector<std::int64_t>>("value_ints")) {
      output.type = {"int64", Shape{std::ssize(*ints)}};
      output.values.emplace(ints->begin(), ints->end());
    } else if (const auto* integer = node.Find<std::int64_t>("value_int")) {
      output.type = {"int64", Shape{}};
      output.values = {{static_cast<double>(*integer)}};
    } else if (const auto* real = node.Find<double>("value_float")) {
      output.type = {"float32", Shape{}};
      output.values = {{*real}};
    }
  }

  void ReadCall(Call call) {
    const Node caller = graph_.nodes[call.node];
    Scope scope{.subgraph = graph_.subgraphs.Add({.parent = call.node,
                                                  .role = caller.type,
                                                  .is_call = true,
                                                  .inputs = caller.inputs,
                                                  .outputs = caller.outputs}),
                .name_prefix = graph_.DisplayName(call.node),
                .arguments = caller.attributes};
    graph_.nodes[call.node].bodies = {scope.subgraph};
    for (const std::string_view value : FindAll(call.function, function::kDefaultAttribute)) {
      scope.arguments.push_back(
          {std::string(FindBytes(value, attribute::kName)), ReadAttributeValue(value, graph_)});
    }
    const auto inputs = FindAll(call.function, function::kInput);
    for (std::size_t i = 0; i < inputs.size(); ++i) scope.tensors[inputs[i]] = caller.Input(i);
    const auto outputs = FindAll(call.function, function::kOutput);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (caller.Output(i) != kNoTensor) scope.tensors.Insert(outputs[i], caller.Output(i));
    }
    ReadNodes(FindAll(call.function, function::kNode), scope);
  }

  Graph graph_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function> functions_;
  std::deque<Call> calls_;
};

}  // namespace

Result<Graph> ReadGraph(std::string_view model) {
  OPLINE_LET(skeleton, Skeleton(model));
  try {
    return GraphReader().Read(skeleton);
  } catch (const TooLarge&) {
    return Error{"with its functions expanded it is past the limit of " +
                     std::to_string(kMaxNodes) + " nodes or " + std::to_string(kMaxGraphDepth) +
                     " levels",
                 "profile a part of the model, and check that no function calls itself"};
  } catch (const protozero::exception&) {
    return Error{"it is damaged", "export or download the model again"};
  }
}

}  // namespace opline::onnx
