#include "models/tflite/reader.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "models/flatbuffer.h"
#include "models/tflite/open_shapes.h"
#include "models/tflite/schema.h"

namespace opline::tflite {
namespace {

using flat::Damaged, flat::File, flat::Table;

class Reader {
 public:
  Reader(std::string_view bytes, OpenExtents open)
      : file_(bytes), open_(open), is_circle_(IsCircleModel(bytes)) {}

  Graph Read() && {
    const Table root = file_.Root();
    for (const Table code : file_.Children(root, model::kCodes)) {
      // Codes outgrew their first field. Circle's own are negative, and may be in either.
      const std::array<std::int64_t, 2> codes = {file_.Scalar<std::int8_t>(code, code::kShort),
                                                 file_.Scalar<std::int32_t>(code, code::kLong)};
      const auto [low, high] = std::minmax(codes[0], codes[1]);
      const std::string name = OperatorName(is_circle_ && low < 0 ? low : high);
      const std::string custom = file_.Text(code, code::kCustom);
      types_.push_back(name == "CUSTOM" && !custom.empty() ? custom : name);
      is_custom_.push_back(name == "CUSTOM");
    }
    for (const Table buffer : file_.Children(root, model::kBuffers)) {
      has_data_.push_back(file_.List<std::uint8_t>(buffer, buffer::kData) != nullptr ||
                          file_.Scalar<std::uint64_t>(buffer, buffer::kOffset) > 1);
    }
    const std::vector<Table> subgraphs = file_.Children(root, model::kSubgraphs);
    File::Require(!subgraphs.empty());
    graph_.format = is_circle_ ? "circle" : "tflite";
    for (std::size_t i = 0; i < subgraphs.size(); ++i)
      ReadSubgraph(subgraphs[i], i == 0 ? kMainGraph : graph_.subgraphs.Add({}));
    ReopenWrongShapes(graph_, signatures_);
    return std::move(graph_);
  }

 private:
  void ReadSubgraph(Table table, SubgraphId id) {
    tensors_ = file_.Children(table, subgraph::kTensors);
    first_tensor_ = graph_.tensors.size();
    ReadTensors(id);
    Subgraph& subgraph = graph_.subgraphs[id];
    subgraph.name = file_.Text(table, subgraph::kName);
    subgraph.inputs = Tensors(table, subgraph::kInputs);
    subgraph.outputs = Tensors(table, subgraph::kOutputs);
    const bool states_ranks =
        std::ranges::any_of(tensors_, [&](Table tensor) { return HasRank(tensor); });
    for (const Table op : file_.Children(table, subgraph::kOperators)) {
      Node layer = ReadOperator(op);
      // Converters do not know what a custom operator gives.
      if (states_ranks || is_custom_[file_.Scalar<std::uint32_t>(op, op::kCode)])
        ForgetUnstatedRanks(layer);
      layer.subgraph = id;
      layer.index = static_cast<std::uint32_t>(subgraph.nodes.size());
      subgraph.nodes.push_back(graph_.nodes.Add(std::move(layer)));
      for (const TensorId output : graph_.nodes[subgraph.nodes.back()].outputs) {
        if (output != kNoTensor) graph_.tensors[output].producer = subgraph.nodes.back();
      }
    }
  }

  // Tied weights are several tensors with one buffer. Operators are given the first of them.
  void ReadTensors(SubgraphId subgraph) {
    std::map<std::tuple<std::uint32_t, std::string, std::optional<Shape>>, TensorId> weights;
    stands_for_.clear();
    for (const Table table : tensors_) {
      const TensorId id = graph_.tensors.Add(ReadTensor(table, subgraph));
      const TensorType& type = graph_.tensors[id].type;
      const auto buffer = file_.Scalar<std::uint32_t>(table, tensor::kBuffer);
      const bool may_be_tied =
          buffer < has_data_.size() && has_data_[buffer] && type.shape && type.shape->size() > 1;
      stands_for_.push_back(
          may_be_tied ? weights.try_emplace({buffer, type.data_type, type.shape}, id).first->second
                      : id);
    }
  }

  bool HasRank(Table table) { return file_.Scalar<std::uint8_t>(table, tensor::kHasRank) != 0; }

  // An unknown shape is stored as a scalar's is, and only newer files say which is meant.
  void ForgetUnstatedRanks(const Node& layer) {
    for (const TensorId id : layer.outputs) {
      std::optional<Shape>& shape = graph_.tensors[id].type.shape;
      if (shape && shape->empty() &&
          !HasRank(tensors_[static_cast<std::size_t>(id) - first_tensor_]))
        shape.reset();
    }
  }

  Tensor ReadTensor(Table table, SubgraphId subgraph) {
    const auto buffer = file_.Scalar<std::uint32_t>(table, tensor::kBuffer);
    Shape shape = file_.Values<std::int32_t, Shape>(table, tensor::kSignature);
    if (open_ == OpenExtents::kAsStored && !ElementCount(shape))
      signatures_[static_cast<TensorId>(graph_.tensors.size())] = shape;
    if (shape.empty() || open_ == OpenExtents::kAsStored)
      shape = file_.Values<std::int32_t, Shape>(table, tensor::kShape);
    const std::string_view type = DataTypeName(file_.Scalar<std::int8_t>(table, tensor::kType));
    return {.name = file_.Text(table, tensor::kName),
            .type = {std::string(type), std::move(shape)},
            .subgraph = subgraph,
            .is_initializer =
                (buffer < has_data_.size() && has_data_[buffer]) ||
                (!is_circle_ && file_.Scalar<std::uint32_t>(table, tensor::kExternalBuffer) != 0)};
  }

  std::vector<TensorId> Tensors(Table table, int field) {
    std::vector<TensorId> ids;
    for (const std::int32_t position : file_.Values<std::int32_t>(table, field)) {
      File::Require(position < std::ssize(tensors_));
      ids.push_back(position < 0 ? kNoTensor : stands_for_[position]);
    }
    return ids;
  }

  Node ReadOperator(Table table) {
    const auto code = file_.Scalar<std::uint32_t>(table, op::kCode);
    File::Require(code < types_.size());
    Node layer{.type = types_[code],
               .inputs = Tensors(table, op::kInputs),
               .outputs = Tensors(table, op::kOutputs)};
    // The result of a fused operator has the names of all its parts, the last one first.
    const std::string& output = graph_.tensors[layer.Output(0)].name;
    file_.Spend(output.size() + layer.type.size());
    layer.name = output.substr(0, output.find(';'));
    ReadOptions(table, layer);
    if (layer.type == "STABLEHLO_COMPOSITE") {
      const Table options = file_.Child(table, op::kLaterOptions);
      layer.attributes.push_back({"name", file_.Text(options, composite::kName)});
      layer.attributes.push_back(
          {"decomposition_subgraph_index",
           std::int64_t{file_.Scalar<std::int32_t>(options, composite::kSubgraph)}});
    }
    ReadQuantization("input", layer.Input(0), layer);
    if (graph_.tensors[layer.Input(1)].is_initializer)
      ReadQuantization("weight", layer.Input(1), layer);
    ReadQuantization("output", layer.Output(0), layer);
    return layer;
  }

  void ReadOptions(Table op, Node& layer) {
    const Table table = file_.Child(op, op::kOptions);
    int field = -1;
    for (const auto& [name, kind, usual] :
         OptionsOf(file_.Scalar<std::uint8_t>(op, op::kOptionsTable))) {
      ++field;
      if (name.empty()) continue;
      AttributeValue& value = layer.attributes.emplace_back(Attribute{std::string(name), {}}).value;
      if (kind == Option::kInt) {
        value = std::int64_t{file_.Scalar(table, field, usual)};
      } else if (kind == Option::kFloat) {
        value = double{file_.Scalar<float>(table, field)};
      } else if (kind == Option::kFlag) {
        value = std::int64_t{file_.Scalar<std::uint8_t>(table, field)};
      } else {
        value = std::string(WordOf(kind, file_.Scalar<std::uint8_t>(table, field)));
      }
    }
  }

  void ReadQuantization(const std::string& role, TensorId id, Node& layer) {
    if (id == kNoTensor) return;
    const Table table =
        file_.Child(tensors_[static_cast<std::size_t>(id) - first_tensor_], tensor::kQuantization);
    const auto* scales = file_.List<float>(table, quantization::kScale);
    if (scales == nullptr) return;
    if (scales->size() > 1) {
      layer.attributes.push_back({role + "_scales", std::int64_t{scales->size()}});
      layer.attributes.push_back(
          {role + "_quantized_dimension",
           std::int64_t{file_.Scalar<std::int32_t>(table, quantization::kAxis)}});
      return;
    }
    layer.attributes.push_back({role + "_scale", double{scales->Get(0)}});
    if (const auto* points = file_.List<std::int64_t>(table, quantization::kZeroPoint)) {
      std::int64_t point = 0;
      std::memcpy(&point, points->Data(), sizeof(point));  // Old files do not align it.
      layer.attributes.push_back({role + "_zero_point", point});
    }
  }

  File file_;
  OpenExtents open_;
  bool is_circle_;
  Graph graph_;
  std::map<TensorId, Shape> signatures_;  // Where a stored shape stands in for one.
  std::vector<std::string> types_;
  std::vector<bool> is_custom_;       // By code.
  std::vector<TensorId> stands_for_;  // By position in the subgraph.
  std::vector<bool> has_data_;        // By buffer.
  std::vector<Table> tensors_;        // Of the current subgraph.
  std::size_t first_tensor_ = 0;
};

}  // namespace

bool IsModel(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

bool IsCircleModel(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == "CIR0";
}

Result<Graph> ReadGraph(std::string_view model, OpenExtents open) {
  try {
    File::Require(IsModel(model) || IsCircleModel(model));
    return Reader(model, open).Read();
  } catch (const Damaged&) {
    return Error{std::string("it is no whole ") + (IsCircleModel(model) ? "Circle" : "TFLite") +
                     " model: it is cut off or damaged",
                 "copy or convert it again"};
  }
}

}  // namespace opline::tflite
