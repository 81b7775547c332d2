#pragma once

#include "models/model_format.h"

// OpenVINO's intermediate representation: a graph in XML, with its weights in a file beside it.
namespace opline::ir {

ModelFormat::Match Sniff(std::string_view bytes);
// A constant becomes an initializer, and the bodies of loops are left out. An attribute is text.
Result<Graph> ReadGraph(std::string_view bytes);
void DeclareFacts(Graph& graph);

// "float32", of "f32" or "FP32". Empty if it is unknown.
std::string_view DataTypeNamed(std::string_view name);

// The least size of the weights' file, under the name that stands for the model's own.
std::map<std::string, std::uint64_t> WeightFiles(std::string_view bytes);

inline constexpr ModelFormat kFormat{.name = "openvino",
                                     .title = "OpenVINO IR",
                                     .extension = ".xml",
                                     .sniff = Sniff,
                                     .read_layers = ReadGraph,
                                     .weight_files = WeightFiles,
                                     .declare_facts = DeclareFacts};

}  // namespace opline::ir
