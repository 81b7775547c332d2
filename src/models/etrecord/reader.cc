#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "models/etrecord/format.h"
#include "models/pt2/schema.h"
#include "models/pt2/zip.h"

namespace opline::etrecord {
namespace {

using json::Member;
using json::Text;
using json::Value;
using pt2::Items;

constexpr std::string_view kEdgeProgram = "edge_dialect_exported_program";
constexpr int kDeepestBranch = 16;

// From "executorch.exir.dialects.edge.ops.aten.add.Tensor" to "aten::add".
std::string TypeOf(std::string_view target) {
  const std::size_t ops = target.find(".ops.");
  if (ops == std::string_view::npos) return std::string(target);
  const std::vector<std::string_view> parts = Split(target.substr(ops + 5), ".");
  return parts.size() < 2 ? std::string(target)
                          : std::string(parts[0]) + "::" + std::string(parts[1]);
}

// Each module of the stack is "KEY,PATH,CLASS", and the innermost comes last.
void TakeModule(std::string_view stack, LayerFacts& facts) {
  const std::vector<std::string_view> parts = Split(Split(stack, ";").back(), ",");
  if (parts.size() != 3) return;
  facts.module = parts[1];
  facts.module_class = Split(parts[2], ".").back();
}

// The innermost frame that is not PyTorch's own.
std::string SourceOf(std::string_view trace) {
  std::string source;
  for (std::string_view line : Split(trace, "\n")) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (!RemovePrefix(line, "File \"")) continue;
    const std::string_view path = line.substr(0, line.find('"'));
    line.remove_prefix(path.size());
    if (!RemovePrefix(line, "\", line ") || Contains(path, "-packages/torch/")) continue;
    source = std::string(Split(path, "/\\").back()) + ":" + std::string(Split(line, ",").front());
  }
  return source;
}

class MethodReader {
 public:
  // `instructions` has one handle for each kernel, and a list for each partition.
  MethodReader(Graph& graph, SubgraphId subgraph, const Value& instructions)
      : graph_(graph), subgraph_(subgraph) {
    if (!instructions.IsObject()) return;
    for (const auto& [key, handles] : instructions.GetObject()) {
      const std::optional<std::int64_t> instruction = ParseNumber<std::int64_t>(Text(key));
      if (!instruction) continue;
      if (handles.IsInt64()) kernels_[std::to_string(handles.GetInt64())].insert(*instruction);
      for (const Value& handle : Items(handles)) {
        if (handle.IsInt64()) partitions_[std::to_string(handle.GetInt64())].insert(*instruction);
      }
    }
  }

  void Read(const Value& module) {
    Scope scope = ScopeOf(Member(module, "graph"));
    for (const Value& spec : Items(Member(Member(module, "signature"), "input_specs"))) {
      Find(Member(Member(spec, "user_input"), "arg"), scope, graph_.subgraphs[subgraph_].inputs);
      for (const char* role : {"parameter", "buffer", "tensor_constant"}) {
        const auto found = scope.find(Text(Member(Member(Member(spec, role), "arg"), "name")));
        if (found != scope.end()) graph_.tensors[found->second].is_initializer = true;
      }
    }
    for (const Value& spec : Items(Member(Member(module, "signature"), "output_specs"))) {
      Find(Member(Member(spec, "user_output"), "arg"), scope, graph_.subgraphs[subgraph_].outputs);
      MarkAsState(Text(Member(Member(spec, "buffer_mutation"), "buffer_name")), module, scope);
    }
    for (const Value& node : Items(Member(Member(module, "graph"), "nodes")))
      AddLayer(node, scope, 0);
  }

 private:
  using Scope = std::map<std::string_view, TensorId>;
  using Calls = std::map<std::string, std::set<std::int64_t>, std::less<>>;  // By handle.

  Scope ScopeOf(const Value& graph) {
    Scope scope;
    const Value& forms = Member(graph, "tensor_values");
    if (!forms.IsObject()) return scope;
    for (const auto& [name, form] : forms.GetObject()) {
      const TensorId id = scope[Text(name)] = pt2::AddTensor(graph_, Text(name), form);
      graph_.tensors[id].subgraph = subgraph_;
    }
    return scope;
  }

  // A buffer that the method changes, such as a cache, is no weight.
  void MarkAsState(std::string_view buffer, const Value& module, const Scope& scope) {
    if (buffer.empty()) return;
    for (const Value& spec : Items(Member(Member(module, "signature"), "input_specs"))) {
      if (Text(Member(Member(spec, "buffer"), "buffer_name")) != buffer) continue;
      const auto found = scope.find(Text(Member(Member(Member(spec, "buffer"), "arg"), "name")));
      if (found != scope.end()) graph_.tensors[found->second].is_initializer = false;
    }
  }

  // Appends the tensors of an argument.
  static void Find(const Value& argument, const Scope& scope, std::vector<TensorId>& tensors) {
    const auto add = [&](const Value& tensor) {
      const auto found = scope.find(Text(Member(tensor, "name")));
      if (found != scope.end()) tensors.push_back(found->second);
    };
    add(Member(argument, "as_tensor"));
    for (const Value& tensor : Items(Member(argument, "as_tensors"))) add(tensor);
    for (const Value& tensor : Items(Member(argument, "as_optional_tensors")))
      add(Member(tensor, "as_tensor"));
  }

  void AddCalls(const Calls& calls, const char* name, std::string_view handle, Node& layer) {
    constexpr std::size_t kMostCalls = 4096;
    const auto found = calls.find(handle);
    if (found != calls.end() && found->second.size() <= kMostCalls)
      layer.attributes.push_back({name, Shape(found->second.begin(), found->second.end())});
  }

  void AddLayer(const Value& node, const Scope& scope, int depth) {
    Node layer{.type = TypeOf(Text(Member(node, "target"))), .subgraph = subgraph_};
    for (const Value& input : Items(Member(node, "inputs"))) {
      const Value& argument = Member(input, "arg");
      Find(argument, scope, layer.inputs);
      if (Text(Member(input, "name")) == "kernel_size") {
        Shape window;
        for (const Value& extent : Items(Member(argument, "as_ints")))
          window.push_back(extent.IsInt64() ? extent.GetInt64() : kUnknownExtent);
        layer.attributes.push_back({"kernel_size", ShapeText(window), true});
      }
      if (Text(Member(input, "name")) == kTransposed && Member(argument, "as_bool").IsTrue())
        layer.attributes.push_back({kTransposed, "true", true});
      // The instructions of a branch or a loop lie among the method's own.
      const Value& body = Member(Member(argument, "as_graph"), "graph");
      if (!body.IsObject() || depth == kDeepestBranch) continue;
      const Scope inner = ScopeOf(body);
      for (const Value& one : Items(Member(body, "nodes"))) AddLayer(one, inner, depth + 1);
    }
    for (const Value& output : Items(Member(node, "outputs"))) Find(output, scope, layer.outputs);
    const Value& metadata = Member(node, "metadata");
    TakeModule(Text(Member(metadata, "nn_module_stack")), layer.facts);
    layer.facts.source = SourceOf(Text(Member(metadata, "stack_trace")));
    const std::string_view handle = Text(Member(metadata, "debug_handle"));
    layer.attributes.push_back({kDebugHandle, std::string(handle)});
    AddCalls(kernels_, kKernelCalls, handle, layer);
    AddCalls(partitions_, kDelegateCalls, handle, layer);
    Name(layer);
    std::vector<NodeId>& nodes = graph_.subgraphs[subgraph_].nodes;
    layer.index = static_cast<std::uint32_t>(nodes.size());
    const NodeId id = nodes.emplace_back(graph_.nodes.Add(std::move(layer)));
    for (const TensorId output : graph_.nodes[id].outputs) graph_.tensors[output].producer = id;
  }

  // "layer1.0/add", and "layer1.0/add.2" for the module's second.
  void Name(Node& layer) {
    const std::string& module = layer.facts.module;
    layer.name = (module.empty() ? "" : module + "/") + std::string(Split(layer.type, ":").back());
    if (const int use = ++uses_[layer.name]; use > 1) layer.name += "." + std::to_string(use);
  }

  Graph& graph_;
  SubgraphId subgraph_;
  Calls kernels_;
  Calls partitions_;
  std::map<std::string, int> uses_;
};

Result<std::optional<std::string>> ReadEntry(std::string_view bytes, std::string_view name) {
  return pt2::ReadFromZip(bytes, [&](std::string_view path) { return path == name; });
}

}  // namespace

// The archive's first entry has this name, so one that is cut off is known too.
ModelFormat::Match Sniff(std::string_view bytes) {
  constexpr std::size_t kFirstNameAt = 30;
  const bool is_one = bytes.starts_with("PK\3\4") && bytes.size() > kFirstNameAt &&
                      bytes.substr(kFirstNameAt).starts_with("ETRECORD_V");
  return is_one ? ModelFormat::Match::kSure : ModelFormat::Match::kNo;
}

Result<Graph> ReadGraph(std::string_view bytes) {
  constexpr const char* kHowToSave =
      "give generate_etrecord=True to to_edge_transform_and_lower, and save "
      "to_executorch().get_etrecord()";
  if (Sniff(bytes) == ModelFormat::Match::kNo) return Error{"it is no ETRecord", kHowToSave};
  OPLINE_LET(map_text, ReadEntry(bytes, "debug_handle_map"));
  rapidjson::Document map;
  if (map_text) map.Parse<rapidjson::kParseIterativeFlag>(map_text->data(), map_text->size());
  if (!map.IsObject() || map.ObjectEmpty())
    return Error{"it does not say which instructions its layers became", kHowToSave};
  std::set<std::string> names;
  for (const auto& entry : map.GetObject()) names.emplace(Text(entry.name));
  std::vector<std::string> methods(names.begin(), names.end());
  std::stable_partition(methods.begin(), methods.end(),
                        [](const std::string& name) { return name == "forward"; });
  Graph graph;
  graph.format = kFormat.name;
  for (const std::string& method : methods) {
    OPLINE_LET(text, pt2::ReadFromZip(bytes, [&](std::string_view path) {
                 // Older ones hold a single method, without its name.
                 return RemovePrefix(path, kEdgeProgram) &&
                        (path.empty() ? method == methods.front() : path == "/" + method);
               }));
    if (!text) continue;  // It only returns a constant.
    rapidjson::Document root;
    OPLINE_TRY(pt2::ParseProgram(*text, root));
    const SubgraphId id =
        graph.subgraphs[kMainGraph].name.empty() ? kMainGraph : graph.subgraphs.Add({});
    graph.subgraphs[id].name = method;
    MethodReader(graph, id, Member(map, method.c_str())).Read(Member(root, "graph_module"));
  }
  if (graph.nodes.empty()) return Error{"it holds no graph in the Edge dialect", kHowToSave};
  return graph;
}

}  // namespace opline::etrecord
