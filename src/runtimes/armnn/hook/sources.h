#pragma once

#include <memory>

#include "kit/hook/redirect.h"
#include "kit/layers/model_layers.h"

// Follows a model from its file, through the parser and the optimizer, to where it is loaded.
namespace opline::armnn {

void AttachToParser(const hook::Library& library);
void FollowNetworks(hook::Redirects& of_armnn);

// Null for an IOptimizedNetwork that is of no TFLite file.
std::shared_ptr<const hook::ModelLayers> TakeSourceOf(const void* optimized);

}  // namespace opline::armnn
