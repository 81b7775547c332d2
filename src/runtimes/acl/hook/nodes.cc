#include "runtimes/acl/hook/nodes.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "kit/hook/classes.h"
#include "kit/hook/safe_reader.h"

namespace opline::acl {
namespace {

constexpr std::size_t kMostAxes = 6;

// How a TensorDescriptor begins. Its extents come fastest axis first, and unused ones are 1.
template <typename Extent>
struct RawDescriptor {
  bool IsSound() const {
    constexpr int kMostTypes = 32, kMostLayouts = 8;
    return rank <= kMostAxes && data_type >= 0 && data_type < kMostTypes && layout >= 0 &&
           layout < kMostLayouts &&
           std::ranges::all_of(extents, [](Extent one) { return one > 0 && one <= INT32_MAX; });
  }

  void* table;
  std::array<Extent, kMostAxes> extents;
  std::size_t rank;
  int data_type;
  int layout;
};

// Extents have 32 bits in 20.08, and 64 in 24.11. Read in the wrong way, some are 0 or huge.
std::optional<RawDescriptor<std::uint64_t>> ReadRaw(const void* descriptor) {
  RawDescriptor<std::uint32_t> narrow{};
  RawDescriptor<std::uint64_t> wide{};
  std::memcpy(&narrow, descriptor, sizeof(narrow));
  std::memcpy(&wide, descriptor, sizeof(wide));
  if (!narrow.IsSound()) return wide.IsSound() ? std::optional(wide) : std::nullopt;
  wide = {nullptr, {}, narrow.rank, narrow.data_type, narrow.layout};
  std::ranges::copy(narrow.extents, wide.extents.begin());
  return wide;
}

std::string DataTypeOf(std::string_view name) {
  const std::string bits(name.substr(std::min(name.find_first_of("123456789"), name.size()), 2));
  const std::string size = bits.substr(0, bits.find('_'));
  if (name == "BFLOAT16") return "bfloat16";
  if (size.empty()) return "";
  if (name.starts_with('F')) return "float" + size;
  const bool is_unsigned =
      name.starts_with('U') || (name.starts_with("QASYMM") && !name.ends_with("SIGNED"));
  return (is_unsigned ? "uint" : "int") + size;
}

struct PadStride {
  unsigned stride_x, stride_y, left, top, right, bottom;
  int rounding;
};

// These are returned through a hidden pointer, so they leave room for what a later version adds.
struct ConvolutionInfo {
  PadStride geometry;
  std::array<std::byte, 512> spare;
};
struct PoolingInfo {
  int type;
  std::size_t width, height;  // 0 if it pools the whole image.
  int layout;
  PadStride geometry;
  std::array<std::byte, 512> spare;
};

// Whether that geometry gives that output, however it is rounded.
bool Explains(const PadStride& geometry, std::array<std::int64_t, 2> window,
              std::array<std::int64_t, 2> input, std::array<std::int64_t, 2> output) {
  const auto fits = [](std::int64_t stride, std::int64_t room, std::int64_t extent) {
    return stride > 0 && std::abs((extent - 1) * stride - std::max<std::int64_t>(room, 0)) < stride;
  };
  return fits(geometry.stride_x, input[0] + geometry.left + geometry.right - window[0],
              output[0]) &&
         fits(geometry.stride_y, input[1] + geometry.top + geometry.bottom - window[1], output[1]);
}

std::string List(std::initializer_list<std::int64_t> numbers) {
  std::vector<std::string> texts;
  for (const std::int64_t number : numbers) texts.push_back(std::to_string(number));
  return "[" + Join(texts, ",") + "]";
}

}  // namespace

NodeReader::NodeReader(const hook::Library& library, const Core& core, hook::Symbols& symbols)
    : library_(library), core_(core) {
  symbols.Need("_ZNK11arm_compute5graph5Graph5nodesEv", nodes_);
  symbols.Need("_ZNK11arm_compute5graph5Graph4nameB5cxx11Ev", graph_name_);
  symbols.Need("_ZNK11arm_compute5graph5INode4nameB5cxx11Ev", node_name_);
  symbols.Need("_ZNK11arm_compute5graph5INode2idEv", node_id_);
  symbols.Need("_ZNK11arm_compute5graph5INode15assigned_targetEv", target_);
  symbols.Need("_ZNK11arm_compute5graph5INode10num_inputsEv", count_inputs_);
  symbols.Need("_ZNK11arm_compute5graph5INode11num_outputsEv", count_outputs_);
  symbols.Need("_ZNK11arm_compute5graph5INode5inputEm", input_);
  symbols.Need("_ZNK11arm_compute5graph5INode6outputEm", output_);
  symbols.Need("_ZNK11arm_compute5graph6Tensor2idEv", tensor_id_);
  symbols.Try("_ZNK11arm_compute5graph6Tensor4descEv", descriptor_);
  symbols.Try(
      "_ZN11arm_compute5graph18get_dimension_sizeERKNS0_16TensorDescriptorENS_"
      "19DataLayoutDimensionE",
      extent_named_);
}

bool NodeReader::IsOnOpenCl(const void* node) const {
  constexpr unsigned kNeon = 1;
  return target_(node) > kNeon;
}

std::optional<std::vector<GraphNode>> NodeReader::NodesOf(const void* graph,
                                                          std::string& doubt) const {
  hook::SafeReader reader;
  const auto list = reinterpret_cast<hook::Address>(nodes_(graph));
  if (!reader.Vector(list)) return std::nullopt;
  std::vector<GraphNode> nodes;
  std::set<std::string> weights;
  for (const hook::Address node : reader.Words(list)) {
    if (node == 0) continue;  // It was removed.
    if (!reader.IsA(node, "N11arm_compute5graph5INodeE")) return std::nullopt;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it has just been checked.
    GraphNode read = Read(reinterpret_cast<const void*>(node), doubt);
    for (const hook::NamedTensor& output : read.outputs) {
      if (read.type == "Const") weights.insert(output.name);
    }
    if (!IsOneOf(read.type, {"Const", "Input", "Output"})) nodes.push_back(std::move(read));
  }
  for (GraphNode& node : nodes) {
    for (hook::NamedTensor& input : node.inputs) input.is_weight = weights.contains(input.name);
  }
  return nodes;
}

GraphNode NodeReader::Read(const void* address, std::string& doubt) const {
  const std::string class_name(hook::Unqualified(hook::ClassOf(address)));
  std::string_view type = class_name;
  RemoveSuffix(type, "Node");
  RemoveSuffix(type, "Layer");
  GraphNode node{address, node_id_(address), node_name_(address).str(), std::string(type)};
  const auto read_side = [&](Count* count, Tensor* tensor_at, std::vector<hook::NamedTensor>& to) {
    std::vector<Descriptor> all;
    for (std::size_t i = 0; i < count(address); ++i) {
      const void* tensor = tensor_at(address, i);
      if (tensor == nullptr) continue;
      const std::optional<Descriptor> described = DescriptorOf(tensor);
      if (!described) doubt = "in its tensors";
      all.push_back(described.value_or(Descriptor()));
      to.push_back({"t" + std::to_string(tensor_id_(tensor)), all.back().type});
    }
    return all;
  };
  const std::vector<Descriptor> inputs = read_side(count_inputs_, input_, node.inputs);
  const std::vector<Descriptor> outputs = read_side(count_outputs_, output_, node.outputs);
  if (inputs.empty() || outputs.empty() || !outputs.front().image) return node;
  node.data["data_layout"] = outputs.front().layout;
  const std::string member =
      "_ZNK11arm_compute5graph" + std::to_string(class_name.size()) + class_name;
  if (!ReadWindow(member, inputs, outputs.front(), node)) doubt = "in its strides and padding";
  constexpr std::array kMethods = {"Default", "GEMM", "Direct", "Winograd"};
  if (const auto method = Ask<unsigned>(member, "18convolution_method", address))
    node.data["convolution_method"] = *method < kMethods.size() ? kMethods[*method] : "?";
  if (const auto groups = Ask<unsigned>(member, "10num_groups", address); groups > 1U)
    node.data["num_groups"] = std::to_string(groups.value_or(1));
  return node;
}

std::optional<NodeReader::Descriptor> NodeReader::DescriptorOf(const void* tensor) const try {
  if (descriptor_ == nullptr || extent_named_ == nullptr || core_.name_of_data_type == nullptr ||
      core_.name_of_layout == nullptr)
    return std::nullopt;
  const void* descriptor = descriptor_(tensor);
  const auto raw = ReadRaw(descriptor);
  if (!raw) return std::nullopt;
  Descriptor read{
      {DataTypeOf(*core_.name_of_data_type(raw->data_type)),
       Shape(raw->extents.rend() - static_cast<std::ptrdiff_t>(raw->rank), raw->extents.rend())},
      *core_.name_of_layout(raw->layout)};
  if (!IsOneOf(read.layout, {"NCHW", "NHWC"})) return read;
  // The library must see the same channels, height and width in it.
  const auto axes = read.layout == "NHWC" ? std::array{0, 2, 1} : std::array{2, 1, 0};
  for (int dimension = 0; dimension < 3; ++dimension) {
    if (extent_named_(descriptor, dimension) != raw->extents[axes[dimension]]) return std::nullopt;
  }
  read.image = {static_cast<std::int64_t>(raw->extents[axes[2]]),
                static_cast<std::int64_t>(raw->extents[axes[1]])};
  return read;
} catch (...) {
  return std::nullopt;  // It throws if it finds no layout there.
}

// Returns false if the node has a window, and what we read of it cannot be right.
bool NodeReader::ReadWindow(const std::string& member, const std::vector<Descriptor>& inputs,
                            const Descriptor& output, GraphNode& node) const {
  const std::optional<std::array<std::int64_t, 2>>& image = inputs.front().image;
  if (!image || !output.image) return true;
  std::optional<std::array<std::int64_t, 2>> window;
  PadStride geometry{};
  if (const auto info = Ask<ConvolutionInfo>(member, "16convolution_info", node.address)) {
    geometry = info->geometry;
    if (inputs.size() > 1) window = inputs[1].image;
  } else if (node.type == "Pooling") {
    const auto pooling = Ask<PoolingInfo>(member, "12pooling_info", node.address);
    if (!pooling || pooling->width > INT32_MAX || pooling->height > INT32_MAX) return false;
    geometry = pooling->geometry;
    window = {static_cast<std::int64_t>(pooling->width),
              static_cast<std::int64_t>(pooling->height)};
    if (pooling->width == 0) window = image;
  }
  if (!window) return true;
  if (!Explains(geometry, *window, *image, *output.image)) return false;
  node.data["stride"] = List({geometry.stride_x, geometry.stride_y});
  node.data["pad"] = List({geometry.left, geometry.top, geometry.bottom, geometry.right});
  if (node.type == "Pooling") {
    node.data["pool_size"] = List({(*window)[0], (*window)[1]});
  } else {
    node.data["dilation"] = "[1,1]";  // A graph has no other.
  }
  return true;
}

template <typename Result>
std::optional<Result> NodeReader::Ask(const std::string& member, std::string_view getter,
                                      const void* node) const {
  Result (*function)(const void* node) = nullptr;
  hook::Symbols(library_).Try(member + std::string(getter) + "Ev", function);
  return function != nullptr ? std::optional(function(node)) : std::nullopt;
}

}  // namespace opline::acl
