#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kit/hook/symbols.h"
#include "kit/hook/tensors.h"
#include "runtimes/acl/hook/core.h"

// Reads the nodes of a graph through the library's own accessors.
namespace opline::acl {

struct GraphNode {
  const void* address;
  std::uint32_t id;  // No later node of its graph gets it.
  std::string name;
  std::string type;  // "Convolution", for a ConvolutionLayerNode.
  std::vector<hook::NamedTensor> inputs{};
  std::vector<hook::NamedTensor> outputs{};
  std::map<std::string, std::string> data{};  // Under the keys of the library's own profiler.
};

class NodeReader {
 public:
  NodeReader(const hook::Library& library, const Core& core, hook::Symbols& symbols);

  std::string NameOf(const void* graph) const { return graph_name_(graph).str(); }
  bool IsOnOpenCl(const void* node) const;
  // Empty if the graph's nodes are not where we expect them. `doubt` is set to what else is not.
  std::optional<std::vector<GraphNode>> NodesOf(const void* graph, std::string& doubt) const;

 private:
  struct Descriptor {
    TensorType type;
    std::string layout;
    std::optional<std::array<std::int64_t, 2>> image;  // Its width and height.
  };

  GraphNode Read(const void* node, std::string& doubt) const;
  std::optional<Descriptor> DescriptorOf(const void* tensor) const;
  bool ReadWindow(const std::string& member, const std::vector<Descriptor>& inputs,
                  const Descriptor& output, GraphNode& node) const;
  // Calls the getter of that name, if the node's class has it.
  template <typename Result>
  std::optional<Result> Ask(const std::string& member, std::string_view getter,
                            const void* node) const;

  using Number = unsigned(const void* object);
  using Count = std::size_t(const void* node);
  using Tensor = const void*(const void* node, std::size_t position);

  hook::Library library_;
  const Core& core_;
  const void* (*nodes_)(const void* graph) = nullptr;
  hook::HostString (*graph_name_)(const void* graph) = nullptr;
  hook::HostString (*node_name_)(const void* node) = nullptr;
  Number *node_id_ = nullptr, *target_ = nullptr, *tensor_id_ = nullptr;
  Count *count_inputs_ = nullptr, *count_outputs_ = nullptr;
  Tensor *input_ = nullptr, *output_ = nullptr;
  const void* (*descriptor_)(const void* tensor) = nullptr;
  std::size_t (*extent_named_)(const void* descriptor, int dimension) = nullptr;
};

}  // namespace opline::acl
