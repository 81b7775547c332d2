#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace opline::onnx {

struct RenamedModel {
  std::string bytes;
  // Some graph had two nodes of one name, which ONNX Runtime refuses to load.
  bool had_clashes = false;
};

// A copy of a model in which no node lacks a name or shares one, even across subgraphs, so
// that what the runtime calls a node leads back to it. Empty if that already holds, or if the
// model is damaged.
std::optional<RenamedModel> WithUniqueNodeNames(std::string_view model);

}  // namespace opline::onnx
