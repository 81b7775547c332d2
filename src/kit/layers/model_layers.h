#pragma once

#include <opline/opline.h>

#include <string>
#include <string_view>
#include <vector>

namespace opline::hook {

// What a recording holds of a TFLite or Circle model. FlatBuffers cannot be stripped of weights in
// place, so that is the model's layers, with the shapes that they were stored with.
struct ModelLayers {
  // A model that cannot be read has only its name.
  static ModelLayers OfFile(const std::string& path);
  static ModelLayers OfBytes(std::string_view model);

  void AttachTo(opline_id model) const;

  std::string name = "model";
  std::string encoded{};
  std::vector<std::string> input_names{};
};

}  // namespace opline::hook
