#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "models/model_file.h"

namespace opline {

// A model as a caller sees it, through one of its signatures if it has any.
struct Callable {
  // With no name, it is the signature of the main graph.
  static Result<Callable> Of(const ModelFile& file, const std::string& signature,
                             std::string_view option_prefix);

  // As a container's element, if it is one.
  Tensor Declared(TensorId input) const;
  // The symbols that an extent's name is made of. Empty if it is a name like any other.
  std::vector<std::string> SymbolsOf(const std::string& extent) const;
  // Whether a --dim, or a --shape or --input, is for something that it has.
  bool HasDimensionIn(const std::string& assignment) const;
  bool HasInputIn(const std::string& assignment) const;

  Graph graph;  // Its main graph has the inputs and outputs of the signature.
  Signature signature{};
  std::vector<std::string> all_signatures{};
  std::map<std::string, Container> containers{};
  std::set<std::string> dimensions{};  // All that --dim can set.
};

// Empty for the names that exporters give to extents that have nothing to do with each other.
std::string ExtentName(const Tensor& tensor, std::size_t axis);

// The dimension that is the number of tensors in a sequence.
inline std::string LengthName(const std::string& sequence) { return sequence + ".length"; }

}  // namespace opline
