#pragma once

#include "link/linker.h"
#include "models/onnx/format.h"

namespace opline::openvino {

// A model has this property if its layers are not in their order of execution.
inline constexpr const char* kOrderKey = "rows_sorted";

// For the counters of benchmark_app, which have only the layers' names and order.
Status LinkCounters(const link::ModelSteps& subject, Graph file);

}  // namespace opline::openvino
