#pragma once

#include <optional>

#include "base/result.h"
#include "kit/hook/safe_reader.h"
#include "runtimes/onnxruntime/abi/api.h"

// Where one build of ONNX Runtime keeps a session's graph. The offsets move from release to
// release, so they are searched for in a live session. docs/onnxruntime.md has the reasoning.
namespace opline::onnxruntime {

using hook::Address;
using hook::SafeReader;

// A step that is about to run.
struct Execution {
  Address step;     // A LaunchKernelStep.
  Address context;  // The StreamExecutionContext that it was given.

  // These are the first members of each. The state is a SessionState: a graph, or a body of one.
  std::size_t node_index() const { return Load(step + sizeof(Address)); }
  Address state() const { return Load(context); }

  // For memory that the executor reads too.
  template <typename T = Address>
  static T Load(Address at) {
    return *reinterpret_cast<const T*>(at);  // NOLINT(performance-no-int-to-ptr)
  }
};

// Where a run keeps its tensors. A node's arguments have places in one table of values.
struct FrameLayout {
  static constexpr Address kValueBytes = 24;

  Address frame;    // In the context.
  Address offsets;  // In the NodeIndexInfo: for each node, where its places begin.

  Address values(Address context) const { return context + frame + 16; }
  Address node_info_pointer(Address context) const { return context + frame + 8; }
};

struct Layout {
  // A state has:
  Address kernels = 0;
  Address graph = 0;
  // A graph has:
  Address nodes = 0;
  std::optional<Address> order;
  Address graph_inputs() const { return *order + 24; }
  Address graph_outputs() const { return *order + 104; }
  // A node has:
  Address name() const { return 8; }
  Address type() const { return name() + string_bytes(); }
  Address domain() const { return type() + string_bytes(); }
  Address inputs = 0;
  Address outputs() const { return inputs + 48; }
  Address implicit_inputs() const { return inputs + 72; }
  Address provider = 0;
  Address attributes() const { return provider + string_bytes(); }
  Address owner() const { return attributes() + 56; }
  Address bodies() const { return owner() + 8; }
  // An argument has:
  Address argument_name = 0;

  std::optional<FrameLayout> frame;
  bool has_shared_strings = false;
  Address string_bytes() const { return has_shared_strings ? 8 : 32; }
};

// Nothing is handed to the C API until two ways have led to the same node. The error names what was
// not found.
Result<Layout> LearnLayout(const Api& api, SafeReader& memory, Execution execution);

// The first offset, in steps of a word, at which something fits.
std::optional<Address> SearchOffsets(Address from, Address to, const auto& fits) {
  for (Address offset = from; offset < to; offset += sizeof(Address)) {
    if (fits(offset)) return offset;
  }
  return std::nullopt;
}

// A kernel's OpKernelInfo, and the node that it describes.
struct KernelNode {
  static KernelNode Of(SafeReader& memory, Address kernel) {
    const Address info = memory.Word(kernel + sizeof(Address));
    return {info, memory.Word(memory.Word(info))};
  }
  const OrtKernelInfo* handle() const {
    return reinterpret_cast<const OrtKernelInfo*>(info);  // NOLINT(performance-no-int-to-ptr)
  }

  Address info;
  Address node;
};

std::optional<std::string> ArgumentName(SafeReader& memory, const Layout& layout, Address argument);

// Calls a function of the C API that first gives a text's size, and then the text.
template <typename Get, typename... Arguments>
std::optional<std::string> TextFrom(const Api& api, std::size_t longest, Get get,
                                    Arguments... arguments) {
  std::size_t size = 0;
  if (!api.Ok(get(arguments..., nullptr, &size)) || size == 0 || size - 1 > longest)
    return std::nullopt;
  std::string text(size - 1, '\0');
  return api.Ok(get(arguments..., text.data(), &size)) ? std::optional(text) : std::nullopt;
}

}  // namespace opline::onnxruntime
