#pragma once

#include <string_view>

#include "graph/graph.h"

// The leaves of an ONNX file. Malformed input throws protozero::exception.
namespace opline::onnx {

Tensor ReadTensor(std::string_view message);
// Fills in what a ValueInfoProto declares. Other kinds of value get "sequence", "map" or
// "optional" as their data type.
void ReadDeclaredType(std::string_view message, Tensor& tensor);
// A tensor-valued attribute is added to the graph as a tensor without a name.
AttributeValue ReadAttributeValue(std::string_view message, Graph& graph);

}  // namespace opline::onnx
