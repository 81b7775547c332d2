#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"

// TensorRT names a step after the layers that it fused.
namespace opline::tensorrt {

struct LayerInfo {
  std::string type;
  std::vector<std::string> sources;  // The ONNX layers, if it says.
  std::vector<Attribute> attributes;
  std::vector<Tensor> outputs;
};

// Gives a model that has only steps its layers. `infos` are by the steps' names, and may be empty.
void SplitSteps(Profile& profile, Model& model, std::span<const StepId> steps,
                const std::map<std::string, LayerInfo>& infos);

}  // namespace opline::tensorrt
