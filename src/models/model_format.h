#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "graph/graph.h"

namespace opline {

// One of several ways to call a model.
struct Signature {
  std::string name;
  SubgraphId subgraph;
  std::map<std::string, std::string> inputs;  // The tensors' names, by those that it gives them.
};

// An input that holds tensors, and is none itself.
struct Container {
  Tensor element;
  bool is_sequence = false;
  bool is_optional = false;
};

// A kind of model file. Any number of runtimes may run it or link to it.
struct ModelFormat {
  enum class Match { kNo, kLikely, kSure };
  // At the start of a weight file's name, it stands for the model's own without its extension.
  static constexpr std::string_view kOwnStem{"\0", 1};

  std::string_view name;       // As in Graph::format and opline_attach_graph.
  std::string_view title;      // "TFLite"
  std::string_view extension;  // Empty for a folder.
  // A damaged file should match too, so that the reader can say what is wrong with it.
  Match (*sniff)(std::string_view bytes);
  // Null for a language model's weights, which have no layers and are run on tokens.
  Result<Graph> (*read_layers)(std::string_view bytes) = nullptr;
  // The files, relative to the model, that hold its weights, with the least size of each. It must
  // take any bytes.
  std::map<std::string, std::uint64_t> (*weight_files)(std::string_view bytes) = nullptr;
  // Declares what the standard vocabulary does not know of its layers, once their shapes are
  // settled.
  void (*declare_facts)(Graph& graph) = nullptr;
  // Infers the shapes that follow from the known ones, and each layer's arithmetic anew.
  void (*complete_shapes)(Graph& graph) = nullptr;
  // These two are for a file whose layers could be read. Containers are listed by name.
  std::vector<Signature> (*signatures)(std::string_view bytes) = nullptr;
  std::map<std::string, Container> (*container_inputs)(std::string_view bytes) = nullptr;
  // For a format that is a folder: the file in it that `sniff` is shown, and which file has the
  // layers, going by that one's content. Both are relative to the folder.
  std::string_view index_file{};
  Result<std::string> (*file_with_layers)(std::string_view index) = nullptr;
  // If set, the folder stands for that file, which is of this format.
  const ModelFormat* format_inside = nullptr;

  bool IsNameOfOne(std::string_view path) const {
    return !extension.empty() && path.ends_with(extension);
  }
  bool takes_tokens() const { return read_layers == nullptr; }
};

}  // namespace opline
