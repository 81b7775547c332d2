#pragma once

#include "link/linker.h"
#include "models/onnx/format.h"

namespace opline::openvino {

// A model has this property if its layers are not in their order of execution.
inline constexpr const char* kOrderKey = "rows_sorted";

Status LinkToOnnx(const link::ModelSteps& subject, Graph file);

inline constexpr link::Linker kLinker{.format = &onnx::kFormat, .from_own_layers = LinkToOnnx};

}  // namespace opline::openvino
