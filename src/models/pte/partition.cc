#include "models/pte/partition.h"

#include <array>
#include <map>

#include "models/flatbuffer.h"
#include "models/pte/reader.h"

namespace opline::pte {
namespace {

// A member of the schema's union of nodes. Its inputs' fields are followed by its outputs'.
struct NodeKind {
  std::string_view type;
  int first_input = 0;
  int inputs = 1;
  int outputs = 1;
};

constexpr std::array<NodeKind, 49> kNodeKinds = {{
    {"", 0, 0, 0},
    {"aten::add", 0, 2},
    {"aten::linear", 0, 3},
    {"aten::softmax"},
    {"aten::sigmoid"},
    {"aten::permute_copy", 2},
    {"aten::clamp"},
    {"aten::conv2d", 15, 3},
    {"aten::div", 0, 2},
    {"aten::upsample_bilinear2d", 2},
    {"aten::constant_pad_nd", 3},
    {"aten::avg_pool2d", 10},
    {"aten::minimum", 0, 2},
    {"aten::conv2d", 15, 3},  // Depthwise.
    {"aten::max_pool2d", 10},
    {"aten::mul", 0, 2},
    {"aten::sub", 0, 2},
    {"aten::floor"},
    {"aten::_to_copy"},  // It quantizes and dequantizes too.
    {"aten::mean"},
    {"aten::view_copy", 2},
    {"aten::max", 6, 1, 2},
    {"aten::sqrt"},
    {"aten::ceil"},
    {"aten::hardswish"},
    {"aten::leaky_relu", 1},
    {"aten::maximum", 0, 2},
    {"aten::neg"},
    {"aten::square"},
    {"aten::elu", 1},
    {"aten::abs"},
    {"aten::prelu", 0, 2},
    {"aten::cat", 1, 4},
    {"aten::cat", 1, 4},
    {"aten::cat", 1, 4},
    {"aten::slice_copy", 3},
    {"aten::scaled_dot_product_attention", 0, 5},
    {"aten::bmm", 0, 2},
    {"aten::cat", 1, 4},
    {"aten::conv_transpose2d", 15, 3},
    {"aten::rsqrt"},
    {"aten::log"},
    {"aten::gelu"},
    {"aten::tanh"},
    {"aten::exp"},
    {"aten::sin"},
    {"aten::clone"},
    {"aten::cos"},
    {"aten::gelu"},
}};

class PartitionReader {
 public:
  explicit PartitionReader(std::string_view tables) : file_(tables) {}

  Partition Read() && {
    constexpr int kNodes = 1, kValues = 2;
    const flat::Table root = file_.Root();
    for (const flat::Table value : file_.Children(root, kValues)) AddValue(value);
    for (const flat::Table node : file_.Children(root, kNodes)) AddOperation(node);
    return std::move(partition_);
  }

 private:
  std::uint32_t Number(flat::Table table, int field) {
    return file_.Scalar<std::uint32_t>(table, field);
  }

  void AddValue(flat::Table wrapper) {
    constexpr int kType = 0, kExtents = 2, kConstant = 3, kArgument = 4, kFlags = 5, kId = 6;
    constexpr std::uint32_t kQuantized = 2, kInputOrOutput = 3;
    constexpr std::array kTypes = {"",      "float32", "float16", "int8",    "uint8",
                                   "int32", "int8",    "int32",   "int4",    "int8",
                                   "int4",  "int8",    "int32",   "float32", "bfloat16"};
    flat::Table table = file_.Child(wrapper, 1);
    if (file_.Scalar<std::uint8_t>(wrapper, 0) == kQuantized) table = file_.Child(table, 0);
    const auto type = file_.Scalar<std::uint16_t>(table, kType);
    positions_[Number(table, kId)] = partition_.values.size();
    Partition::Value& value = partition_.values.emplace_back();
    value.type = {type < kTypes.size() ? kTypes[type] : "",
                  file_.Values<std::uint32_t, Shape>(table, kExtents)};
    value.is_constant = Number(table, kConstant) != 0;
    if ((Number(table, kFlags) & kInputOrOutput) != 0) value.argument = Number(table, kArgument);
  }

  void AddOperation(flat::Table node) {
    constexpr int kHandle = 2, kLimits = 3, kFifthOperand = 7, kFiveOperands = 38;
    constexpr std::uint32_t kNoHandle = 65535;
    const auto number = file_.Scalar<std::uint8_t>(node, 0);
    const NodeKind& kind = kNodeKinds[number < kNodeKinds.size() ? number : 0];
    const flat::Table table = file_.Child(node, 1);
    Partition::Operation& operation = partition_.operations.emplace_back();
    const auto add = [&](int field, std::vector<std::size_t>& list) {
      const auto found = positions_.find(Number(table, field));
      if (found != positions_.end()) list.push_back(found->second);
    };
    for (int i = 0; i < kind.inputs + kind.outputs; ++i)
      add(kind.first_input + i, i < kind.inputs ? operation.inputs : operation.outputs);
    if (number == kFiveOperands) add(kFifthOperand, operation.inputs);
    Node& layer = operation.layer;
    layer.type = kind.type.empty() ? "xnnpack::node" + std::to_string(number) : kind.type;
    if (const std::uint32_t handle = Number(node, kHandle); handle != kNoHandle)
      layer.attributes.push_back({kDebugHandle, std::to_string(handle)});
    if (file_.Child(node, kLimits) != nullptr && layer.type != "aten::clamp")
      layer.attributes.push_back({kFusedActivation, "clamp", true});
    if (Contains(layer.type, "conv") || Contains(layer.type, "pool")) AddWindow(table, operation);
  }

  // A filter is given its axes in PyTorch's order.
  void AddWindow(flat::Table table, Partition::Operation& operation) {
    constexpr int kHeight = 4, kWidth = 5, kGroupInputs = 10, kGroupOutputs = 11, kGroups = 12;
    Node& layer = operation.layer;
    const std::int64_t height = Number(table, kHeight), width = Number(table, kWidth);
    layer.attributes.push_back({"kernel_size", ShapeText({height, width}), true});
    if (Contains(layer.type, "pool") || operation.inputs.size() < 2) return;
    Shape filter = {Number(table, kGroupOutputs), Number(table, kGroupInputs), height, width};
    if (Contains(layer.type, "transpose")) std::swap(filter[0], filter[1]);
    filter[0] = ElementCount({filter[0], Number(table, kGroups)}).value_or(kUnknownExtent);
    partition_.values[operation.inputs[1]].type.shape = filter;
  }

  flat::File file_;
  Partition partition_;
  std::map<std::uint32_t, std::size_t> positions_;  // By the values' ids.
};

}  // namespace

std::string_view PartitionTables(std::string_view data) {
  constexpr std::size_t kPlaceAt = 10;
  std::array<std::uint32_t, 2> place{};  // An offset and a size.
  if (data.size() < kPlaceAt + sizeof(place)) return {};
  if (data.substr(4, 4) == "XH00") {
    std::memcpy(place.data(), &data[kPlaceAt], sizeof(place));
    if (place[0] > data.size() || place[1] > data.size() - place[0]) return {};
    data = data.substr(place[0], place[1]);
  }
  return data.size() >= 8 && data.substr(4, 3) == "XN0" ? data : std::string_view();
}

Partition ReadPartition(std::string_view tables) {
  flat::File::Require(!tables.empty());
  // In a damaged file they may lie at an odd address.
  const std::string aligned(tables);
  return PartitionReader(aligned).Read();
}

}  // namespace opline::pte
