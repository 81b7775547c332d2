#pragma once

#include <span>
#include <string>

#include "base/json_values.h"
#include "base/result.h"
#include "graph/graph.h"

// The JSON that torch.export writes of a program.
namespace opline::pt2 {

// `root` refers to `text`, which is changed.
Status ParseProgram(std::string& text, rapidjson::Document& root);
// None unless it is an array.
std::span<const json::Value> Items(const json::Value& list);
// `form` is its entry in "tensor_values".
TensorId AddTensor(Graph& graph, std::string_view name, const json::Value& form);

}  // namespace opline::pt2
