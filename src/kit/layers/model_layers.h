#pragma once

#include <opline/opline.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor_type.h"

namespace opline::hook {

// What a runtime's own tensors show of one subgraph, after one or more runs.
struct SeenRun {
  std::uint32_t subgraph = 0;
  // By the tensors' positions. Those inside a delegate's partition may be out of date.
  std::vector<std::optional<Shape>> shapes{};
  std::set<std::uint32_t> ran_alone{};  // The operators that no delegate took.
  std::set<std::size_t> of_several_ranks{};
};

// What a recording holds of a TFLite or Circle model. FlatBuffers cannot be stripped of weights in
// place, so that is the model's layers, with the shapes that they were stored with.
struct ModelLayers {
  // A model that cannot be read has only its name.
  static ModelLayers OfFile(const std::string& path);
  static ModelLayers OfBytes(std::string_view model);

  void AttachTo(opline_id model) const;
  static const char* const kFormat;  // Of `encoded`.

  std::string name = "model";
  std::string encoded{};
  std::vector<std::string> input_names{};
};

// A TFLite model's structure, for a hook that learns its shapes later. It keeps no weights.
class ModelGraph {
 public:
  struct Input {
    std::string name;
    std::size_t position;  // Among its subgraph's tensors.
  };

  // A model that cannot be read has one subgraph, of which nothing is known.
  ModelGraph() = default;
  explicit ModelGraph(std::string_view model);
  static ModelGraph OfFile(const std::string& path);

  std::size_t subgraph_count() const;
  std::vector<Input> InputsOf(std::uint32_t subgraph) const;
  // Empty if the model has only one.
  std::string SignatureAmongSeveral(std::uint32_t subgraph) const;
  // With the shapes that were seen. Stored ones stay only if nothing before them has changed.
  ModelLayers AsRun(const SeenRun& seen) const;

 private:
  struct Content;
  std::shared_ptr<const Content> content_;
};

// Of a built-in operator of TFLite's, as its layers have it.
std::string OperatorName(std::int64_t code);

}  // namespace opline::hook
