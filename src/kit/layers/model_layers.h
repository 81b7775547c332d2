#pragma once

#include <opline/opline.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor_type.h"

namespace opline::hook {

// What a runtime's own tensors show of one subgraph, after a run.
struct SeenRun {
  std::uint32_t subgraph = 0;
  // By the tensors' positions. Those inside a delegate's partition may be out of date.
  std::vector<std::optional<Shape>> shapes{};
  std::set<std::uint32_t> ran_alone{};  // The operators that no delegate took.
};

// What a recording holds of a TFLite or Circle model. FlatBuffers cannot be stripped of weights in
// place, so that is the model's layers, with the shapes that they were stored with.
struct ModelLayers {
  // A model that cannot be read has only its name.
  static ModelLayers OfFile(const std::string& path);
  static ModelLayers OfBytes(std::string_view model);
  // With the shapes that were seen. Stored ones stay only if nothing before them has changed.
  static ModelLayers AsRun(std::string_view model, const SeenRun& seen);

  void AttachTo(opline_id model) const;
  static const char* const kFormat;  // Of `encoded`.

  std::string name = "model";
  std::string encoded{};
  std::vector<std::string> input_names{};
};

}  // namespace opline::hook
