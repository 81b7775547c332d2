#include "runtimes/onnxruntime/hook/layout.h"

#include <algorithm>

namespace opline::onnxruntime {
namespace {

class LayoutSearch {
 public:
  LayoutSearch(const Api& api, SafeReader& memory, Execution execution)
      : api_(api),
        memory_(memory),
        context_(execution.context),
        index_(execution.node_index()),
        state_(memory.Word(context_)) {}

  Result<Layout> Run() && {
    if (!FindKernel()) return Error{"its kernels were not found"};
    if (!FindGraph()) return Error{"its graph was not found"};
    if (!FindStrings()) return Error{"its nodes' names were not found"};
    if (!FindArguments()) return Error{"its nodes' arguments were not found"};
    if (!FindProvider()) return Error{"its nodes' providers were not found"};
    at_.order = FindOrder();
    at_.frame = FindFrame();
    return at_;
  }

 private:
  static bool Find(Address& offset, Address from, Address to, const auto& fits) {
    const std::optional<Address> found = SearchOffsets(from, to, fits);
    offset = found.value_or(0);
    return found.has_value();
  }

  bool HasText(Address at) {
    return !memory_.String(at, at_.has_shared_strings).value_or("").empty();
  }

  bool FindKernel() {
    const auto holds_kernel = [&](Address offset) {
      return memory_.IsA(memory_.Element(state_ + offset, index_), "N11onnxruntime8OpKernelE");
    };
    if (!Find(at_.kernels, 0, 512, holds_kernel)) return false;
    kernel_ = KernelNode::Of(memory_, memory_.Element(state_ + at_.kernels, index_));
    return kernel_.node != 0 && memory_.Word(kernel_.node) == index_;
  }

  bool FindGraph() {
    const auto is_graph = [&](Address offset) {
      graph_ = memory_.Word(state_ + offset);
      return graph_ != 0 && Find(at_.nodes, 0, 2048, [&](Address nodes) {
               return memory_.Element(graph_ + nodes, index_) == kernel_.node;
             });
    };
    // The C API reads the node from another member of the info than the one that led us to it.
    const auto is_second_mention = [&](Address offset) {
      return memory_.Word(kernel_.info + offset) == kernel_.node &&
             kernel_.info + offset != memory_.Word(kernel_.info);
    };
    return Find(at_.graph, at_.kernels + 24, at_.kernels + 160, is_graph) &&
           SearchOffsets(8, 128, is_second_mention);
  }

  bool FindStrings() {
    const auto name = TextFrom(api_, SIZE_MAX, api_.KernelInfo_GetNodeName, kernel_.handle());
    for (const bool is_shared : {false, true}) {
      at_.has_shared_strings = is_shared;
      if (name && memory_.String(kernel_.node + at_.name(), is_shared) == name &&
          HasText(kernel_.node + at_.type()))
        return true;
    }
    return false;
  }

  bool FindArguments() {
    std::size_t inputs = 0, outputs = 0;
    if (!api_.Ok(api_.KernelInfo_GetInputCount(kernel_.handle(), &inputs)) ||
        !api_.Ok(api_.KernelInfo_GetOutputCount(kernel_.handle(), &outputs)))
      return false;
    // An optional output has no name.
    std::size_t named = 0;
    std::string name;
    for (; named < outputs; ++named) {
      name = TextFrom(api_, SIZE_MAX, api_.KernelInfo_GetOutputName, kernel_.handle(), named)
                 .value_or("");
      if (!name.empty()) break;
    }
    const auto has_size = [&](Address offset, std::size_t size) {
      const auto span = memory_.Vector(kernel_.node + offset);
      return span && span->size == size;
    };
    return SearchOffsets(
               at_.domain() + at_.string_bytes(), 512,
               [&](Address offset) {
                 at_.inputs = offset;
                 return has_size(at_.inputs, inputs) && has_size(at_.outputs(), outputs) &&
                        memory_.Vector(kernel_.node + at_.implicit_inputs()) &&
                        FindName(memory_.Element(kernel_.node + at_.outputs(), named), name);
               })
        .has_value();
  }

  bool FindName(Address argument, const std::string& name) {
    const auto fits = [&](Address offset) {
      at_.argument_name = offset;
      return ArgumentName(memory_, at_, argument) == name;
    };
    return !name.empty() && SearchOffsets(0, 128, fits);
  }

  bool FindProvider() {
    const auto fits = [&](Address offset) {
      at_.provider = offset;
      return memory_.Word(kernel_.node + at_.owner()) == graph_ && HasText(kernel_.node + offset);
    };
    return SearchOffsets(at_.implicit_inputs() + 24, 768, fits).has_value();
  }

  std::optional<Address> FindOrder() {
    const std::vector<Address> nodes = memory_.Words(graph_ + at_.nodes);
    // A node that was optimized away leaves a null.
    const std::size_t live = nodes.size() - std::count(nodes.begin(), nodes.end(), 0);
    const auto is_live = [&](Address index) { return index < nodes.size() && nodes[index] != 0; };
    return SearchOffsets(at_.nodes + 24, at_.nodes + 256, [&](Address offset) {
      if (memory_.Vector(graph_ + offset).value_or(SafeReader::Span()).size != live) return false;
      const std::vector<Address> order = memory_.Words(graph_ + offset);
      return order.size() == live && std::all_of(order.begin(), order.end(), is_live);
    });
  }

  std::optional<FrameLayout> FindFrame() {
    FrameLayout layout{};
    const auto is_frame = [&](Address offset) {
      return memory_.IsA(context_ + offset, "N11onnxruntime14ExecutionFrameE");
    };
    if (!Find(layout.frame, 8, 64, is_frame) || !HoldsValues(layout.values(context_)))
      return std::nullopt;
    const Address info = memory_.Word(layout.node_info_pointer(context_));
    const std::size_t kernels = memory_.Words(state_ + at_.kernels).size();
    const std::size_t nodes = memory_.Words(graph_ + at_.nodes).size();
    // The lowest index of a node comes just before them.
    const auto are_offsets = [&](Address offset) {
      const std::size_t size = memory_.InlinedVector(info + offset).size;
      return memory_.Word(info + offset - 8) == 0 && (size == kernels || size == nodes);
    };
    return Find(layout.offsets, 32, 128, are_offsets) ? std::optional(layout) : std::nullopt;
  }

  // Each OrtValue is a shared pointer and a type, or empty. The feeds at least are there by now.
  bool HoldsValues(Address table) {
    constexpr std::size_t kEnough = 16;
    const SafeReader::Span values = memory_.InlinedVector(table);
    std::size_t typed = 0;
    for (std::size_t i = 0; i < values.size && typed < kEnough; ++i) {
      std::array<Address, 3> value{};
      static_assert(sizeof(value) == FrameLayout::kValueBytes);
      if (!memory_.Read(values.begin + i * sizeof(value), value.data(), sizeof(value)))
        return false;
      if (value == decltype(value){}) continue;
      if (!memory_.IsA(value[2], "N11onnxruntime12DataTypeImplE")) return false;
      ++typed;
    }
    return typed > 0;
  }

  const Api& api_;
  SafeReader& memory_;
  Address context_;
  std::size_t index_;
  Address state_;
  Address graph_ = 0;
  KernelNode kernel_{};
  Layout at_;
};

}  // namespace

Result<Layout> LearnLayout(const Api& api, SafeReader& memory, Execution execution) {
  return LayoutSearch(api, memory, execution).Run();
}

std::optional<std::string> ArgumentName(SafeReader& memory, const Layout& layout,
                                        Address argument) {
  constexpr Address kProtobufFlags = 7;
  return memory.String(memory.Word(argument + layout.argument_name) & ~kProtobufFlags,
                       layout.has_shared_strings);
}

}  // namespace opline::onnxruntime
