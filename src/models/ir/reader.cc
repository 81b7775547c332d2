#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "base/strings.h"
#include "models/ir/format.h"

namespace opline::ir {
namespace {

Error Damaged(std::string_view cause) {
  return {fmt::format("it is no whole OpenVINO IR: {}", cause), "copy or convert it again"};
}

class NetReader {
 public:
  Result<Graph> Read(pugi::xml_node net) && {
    graph_.format = kFormat.name;
    for (const pugi::xml_node edge : net.child("edges").children("edge")) {
      sources_[{edge.attribute("to-layer").value(), edge.attribute("to-port").value()}] = {
          edge.attribute("from-layer").value(), edge.attribute("from-port").value()};
    }
    const auto layers = net.child("layers").children("layer");
    for (const pugi::xml_node layer : layers) OPLINE_TRY(AddResults(layer));
    for (const pugi::xml_node layer : layers) OPLINE_TRY(AddLayer(layer));
    if (results_.empty()) return Damaged("it has no layers");
    return std::move(graph_);
  }

 private:
  using Port = std::pair<std::string_view, std::string_view>;  // With its layer's id.

  static Port PortOf(pugi::xml_node layer, pugi::xml_node port) {
    return {layer.attribute("id").value(), port.attribute("id").value()};
  }

  Status AddResults(pugi::xml_node layer) {
    const std::string_view type = layer.attribute("type").value();
    for (const pugi::xml_node port : layer.child("output").children("port")) {
      Shape shape;
      for (const pugi::xml_node extent : port.children("dim"))
        shape.push_back(
            std::max<std::int64_t>(extent.text().as_llong(kUnknownExtent), kUnknownExtent));
      // Of a tensor's several names, OpenVINO goes by the first in the alphabet.
      const std::vector<std::string_view> names = Split(port.attribute("names").value(), ",");
      const std::string_view name = names.empty() ? "" : std::ranges::min(names);
      Tensor tensor{
          .name = std::string(name.empty() ? layer.attribute("name").value() : name),
          .type = {std::string(DataTypeNamed(port.attribute("precision").value())), shape},
          .is_initializer = type == "Const"};
      // An unknown rank is written as a scalar's is.
      const std::string_view stated = layer.child("data").attribute("shape").value();
      has_open_rank_ = has_open_rank_ || stated == "...";
      if (shape.empty() && has_open_rank_ && type != "Const") tensor.type.shape.reset();
      const TensorId id = graph_.tensors.Add(std::move(tensor));
      if (!results_.try_emplace(PortOf(layer, port), id).second)
        return Damaged(fmt::format("two layers have the id '{}'", layer.attribute("id").value()));
      if (IsOneOf(type, {"Parameter", "Input"})) graph_.subgraphs[kMainGraph].inputs.push_back(id);
    }
    return {};
  }

  Status AddLayer(pugi::xml_node layer) {
    Subgraph& main = graph_.subgraphs[kMainGraph];
    Node node{.name = layer.attribute("name").value(),
              .type = layer.attribute("type").value(),
              .index = static_cast<std::uint32_t>(main.nodes.size())};
    for (const pugi::xml_node port : layer.child("input").children("port")) {
      const auto source = results_.find(sources_[PortOf(layer, port)]);
      if (source == results_.end())
        return Damaged(fmt::format("nothing feeds its layer '{}'", node.name));
      node.inputs.push_back(source->second);
    }
    if (IsOneOf(node.type, {"Result", "Output"}))
      main.outputs.insert(main.outputs.end(), node.inputs.begin(), node.inputs.end());
    if (IsOneOf(node.type, {"Const", "Parameter", "Input", "Result", "Output"})) return {};
    for (const pugi::xml_node port : layer.child("output").children("port"))
      node.outputs.push_back(results_.at(PortOf(layer, port)));
    for (const pugi::xml_attribute attribute : layer.child("data").attributes())
      node.attributes.push_back({attribute.name(), std::string(attribute.value())});
    main.nodes.push_back(graph_.nodes.Add(std::move(node)));
    for (const TensorId output : graph_.nodes[main.nodes.back()].outputs)
      graph_.tensors[output].producer = main.nodes.back();
    return {};
  }

  Graph graph_;
  std::map<Port, Port> sources_;
  std::map<Port, TensorId> results_;
  bool has_open_rank_ = false;
};

}  // namespace

std::string_view DataTypeNamed(std::string_view name) {
  static const std::map<std::string, std::string_view> kTypes = {
      {"bf16", "bfloat16"}, {"bool", "bool"},   {"boolean", "bool"}, {"f16", "float16"},
      {"fp16", "float16"},  {"f32", "float32"}, {"fp32", "float32"}, {"f64", "float64"},
      {"fp64", "float64"},  {"i4", "int4"},     {"i8", "int8"},      {"i16", "int16"},
      {"i32", "int32"},     {"i64", "int64"},   {"u4", "uint4"},     {"u8", "uint8"},
      {"u16", "uint16"},    {"u32", "uint32"},  {"u64", "uint64"},   {"string", "string"}};
  const auto found = kTypes.find(AsciiLower(name));
  return found != kTypes.end() ? found->second : "";
}

ModelFormat::Match Sniff(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 4096);
  return Contains(start, "<net ") && Contains(start, "<layers>") ? ModelFormat::Match::kSure
                                                                 : ModelFormat::Match::kNo;
}

Result<Graph> ReadGraph(std::string_view bytes) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(bytes.data(), bytes.size());
  if (!parsed)
    return Damaged(fmt::format("at byte {}: {}", parsed.offset, AsciiLower(parsed.description())));
  if (!document.child("net"))
    return Error{"it is XML, but no model of OpenVINO's",
                 "give the .xml file that ov.save_model wrote"};
  return NetReader().Read(document.child("net"));
}

std::map<std::string, std::uint64_t> WeightFiles(std::string_view bytes) {
  pugi::xml_document document;
  if (Sniff(bytes) == ModelFormat::Match::kNo || !document.load_buffer(bytes.data(), bytes.size()))
    return {};
  std::uint64_t end = 0;
  for (const pugi::xml_node layer : document.child("net").child("layers").children("layer")) {
    const pugi::xml_node data = layer.child("data");
    if (std::string_view(layer.attribute("type").value()) == "Const")
      end = std::max<std::uint64_t>(
          end, data.attribute("offset").as_ullong() + data.attribute("size").as_ullong());
  }
  if (end == 0) return {};
  return {{fmt::format("{}.bin", ModelFormat::kOwnStem), end}};
}

}  // namespace opline::ir
