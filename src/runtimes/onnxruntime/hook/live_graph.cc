#include "runtimes/onnxruntime/hook/live_graph.h"

#include <algorithm>
#include <numeric>

#include "base/strings.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnxruntime {
namespace {

class LiveGraphReader {
 public:
  LiveGraphReader(const Api& api, SafeReader& memory, const Layout& layout)
      : api_(api), memory_(memory), at_(layout) {}

  Result<LiveGraph> Read(Address state, int depth) {
    const Address graph = memory_.Word(state + at_.graph);
    const std::vector<Address> nodes = memory_.Words(graph + at_.nodes);
    const std::vector<Address> kernels = memory_.Words(state + at_.kernels);
    LiveGraph live{.state = state};
    std::vector<Address> order = ReadOrder(graph, nodes, live);
    live.nodes.reserve(order.size());
    for (const Address index : order) {
      const KernelNode kernel =
          KernelNode::Of(memory_, index < kernels.size() ? kernels[index] : 0);
      if (kernel.node != nodes[index] || memory_.Word(kernel.node) != index ||
          memory_.Word(kernel.node + at_.owner()) != graph)
        return Error{"a kernel is not that of its node"};
      OPLINE_LET(node, ReadNode(kernel, index));
      for (const Address entry : memory_.Entries(kernel.node + at_.bodies())) {
        const Address inner = FindBody(state, index, memory_.Word(entry + at_.string_bytes()));
        Result<LiveGraph> body = Error{};
        if (inner != 0 && depth < onnx::kMaxGraphDepth) body = Read(inner, depth + 1);
        live.is_whole = live.is_whole && body && body->is_whole;
        if (!body) continue;
        body->role = Text(entry).value_or("");
        node.bodies.push_back(std::move(*body));
      }
      std::sort(node.bodies.begin(), node.bodies.end(),
                [](const LiveGraph& a, const LiveGraph& b) { return a.role < b.role; });
      live.nodes.push_back(std::move(node));
    }
    return live;
  }

 private:
  std::optional<std::string> Text(Address at) { return memory_.String(at, at_.has_shared_strings); }

  // The indices of the nodes that are left. It fills in the graph's signature too.
  std::vector<Address> ReadOrder(Address graph, const std::vector<Address>& nodes,
                                 LiveGraph& live) {
    std::vector<Address> by_index(nodes.size());
    std::iota(by_index.begin(), by_index.end(), 0);
    std::erase_if(by_index, [&](Address index) { return nodes[index] == 0; });
    live.is_whole = false;
    if (!at_.order) return by_index;
    std::vector<Address> order = memory_.Words(graph + *at_.order);
    std::vector<Address> sorted = order;
    std::sort(sorted.begin(), sorted.end());
    const Result<std::vector<std::string>> inputs = ReadNames(graph + at_.graph_inputs());
    const Result<std::vector<std::string>> outputs = ReadNames(graph + at_.graph_outputs());
    if (sorted != by_index || !inputs || !outputs || outputs->empty()) return by_index;
    live.inputs = *inputs;
    live.outputs = *outputs;
    live.is_whole = true;
    return order;
  }

  Result<std::vector<std::string>> ReadNames(Address arguments) {
    const Error unreadable{"an argument has no readable name"};
    if (!memory_.Vector(arguments)) return unreadable;
    std::vector<std::string> names;
    for (const Address argument : memory_.Words(arguments)) {
      std::optional<std::string> name = ArgumentName(memory_, at_, argument);
      if (!name) return unreadable;
      names.push_back(std::move(*name));
    }
    return names;
  }

  Result<LiveNode> ReadNode(KernelNode kernel, std::size_t index) {
    LiveNode node{.index = index};
    for (const auto& [text, offset] : {std::pair{&node.name, at_.name()},
                                       {&node.type, at_.type()},
                                       {&node.domain, at_.domain()},
                                       {&node.provider, at_.provider}}) {
      std::optional<std::string> read = Text(kernel.node + offset);
      if (!read) return Error{"a node has no readable name"};
      *text = std::move(*read);
    }
    OPLINE_LET(inputs, ReadNames(kernel.node + at_.inputs));
    OPLINE_LET(outputs, ReadNames(kernel.node + at_.outputs()));
    OPLINE_LET(implicit, ReadNames(kernel.node + at_.implicit_inputs()));
    node.implicit_inputs = std::move(implicit);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      LiveArgument& input = node.inputs.emplace_back(LiveArgument{std::move(inputs[i])});
      if (!input.name.empty() && !ReadConstant(kernel, i, input))
        input.type = DeclaredType(api_.KernelInfo_GetInputTypeInfo, kernel, i);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      LiveArgument& output = node.outputs.emplace_back(LiveArgument{std::move(outputs[i])});
      if (!output.name.empty())
        output.type = DeclaredType(api_.KernelInfo_GetOutputTypeInfo, kernel, i);
    }
    // These keep their weights in attributes, and asking for one's size copies it.
    const bool holds_weights = node.domain == "ai.onnx.ml" || node.type == "EPContext";
    for (const Address entry : memory_.Entries(kernel.node + at_.attributes())) {
      LiveAttribute& attribute =
          node.attributes.emplace_back(LiveAttribute{Text(entry).value_or("")});
      if (!holds_weights) ReadValue(kernel, attribute);
    }
    std::sort(node.attributes.begin(), node.attributes.end(),
              [](const LiveAttribute& a, const LiveAttribute& b) { return a.name < b.name; });
    return node;
  }

  ValueType DeclaredType(decltype(Api::KernelInfo_GetInputTypeInfo) get, KernelNode kernel,
                         std::size_t position) {
    OrtTypeInfo* info = nullptr;
    if (!api_.Ok(get(kernel.handle(), position, &info))) return {};
    const Owned<OrtTypeInfo> owned(info, api_.ReleaseTypeInfo);
    const OrtTensorTypeAndShapeInfo* tensor = nullptr;
    if (!api_.Ok(api_.CastTypeInfoToTensorInfo(info, &tensor)) || tensor == nullptr) return {};
    ValueType type = ValueType::Of(api_, tensor);
    if (type.rank == 0) type.rank = -1;  // The C API says the same of an unknown rank.
    return type;
  }

  bool ReadConstant(KernelNode kernel, std::size_t position, LiveArgument& input) {
    constexpr std::int64_t kMostValues = 16;
    int is_constant = 0;
    const OrtValue* value = nullptr;
    if (!api_.Ok(api_.KernelInfoGetConstantInput_tensor(kernel.handle(), position, &is_constant,
                                                        &value)) ||
        is_constant == 0)
      return false;
    input.type = ValueType::Of(api_, value);
    if (input.type.rank < 0) return false;
    input.is_constant = true;
    const TensorType type = input.type.ToTensorType();
    void* data = nullptr;
    if (!IsOneOf(type.data_type, {"int64", "int32", "float32"}) ||
        ElementCount(*type.shape).value_or(kMostValues + 1) > kMostValues ||
        !api_.Ok(api_.GetTensorMutableData(const_cast<OrtValue*>(value), &data)))
      return true;
    input.values.resize(static_cast<std::size_t>(BytesOf(type).value_or(0)));
    // It may lie on a device.
    if (!memory_.Read(reinterpret_cast<Address>(data), input.values.data(), input.values.size()))
      input.values.clear();
    return true;
  }

  // The C API does not tell an attribute's type, so each is tried.
  void ReadValue(KernelNode kernel, LiveAttribute& attribute) {
    constexpr std::size_t kLongestValue = 64;
    const OrtKernelInfo* info = kernel.handle();
    const char* name = attribute.name.c_str();
    std::vector<std::int64_t> integers(kLongestValue);
    std::size_t count = integers.size();
    float real = 0;
    if (api_.Ok(api_.KernelInfoGetAttribute_int64(info, name, integers.data()))) {
      attribute.value = integers.front();
    } else if (api_.Ok(
                   api_.KernelInfoGetAttributeArray_int64(info, name, integers.data(), &count)) &&
               count > 0) {
      attribute.value = std::vector(integers.data(), integers.data() + count);
    } else if (api_.Ok(api_.KernelInfoGetAttribute_float(info, name, &real))) {
      attribute.value = real;
    } else if (auto text =
                   TextFrom(api_, kLongestValue, api_.KernelInfoGetAttribute_string, info, name)) {
      attribute.value = std::move(*text);
    }
  }

  // A state has a table from a node's index to a table from an attribute's name to a state.
  Address FindBody(Address state, std::size_t index, Address graph) {
    const auto look_at = [&](Address offset) -> Address {
      for (const Address outer : memory_.Entries(state + offset)) {
        if (memory_.Word(outer) != index) continue;
        for (const Address inner : memory_.Entries(outer + sizeof(Address))) {
          const Address body = memory_.Word(inner + at_.string_bytes());
          if (memory_.Word(body + at_.graph) == graph) return body;
        }
      }
      return 0;
    };
    if (graph == 0) return 0;
    if (!bodies_) bodies_ = SearchOffsets(at_.graph + sizeof(Address), 4096, look_at);
    return bodies_ ? look_at(*bodies_) : 0;
  }

  const Api& api_;
  SafeReader& memory_;
  const Layout& at_;
  std::optional<Address> bodies_;  // Only a graph that has some can show where they are.
};

}  // namespace

Result<LiveGraph> ReadLiveGraph(const Api& api, SafeReader& memory, const Layout& layout,
                                Address state) {
  return LiveGraphReader(api, memory, layout).Read(state, 0);
}

}  // namespace opline::onnxruntime
