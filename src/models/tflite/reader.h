#pragma once

#include <string_view>

#include "base/result.h"
#include "graph/graph.h"

namespace opline::tflite {

bool IsModel(std::string_view bytes);
// Circle is TFLite's schema with a few more operators and types.
bool IsCircleModel(std::string_view bytes);

// A file has a shape for each tensor, and may mark some of its extents as only a stand-in.
enum class OpenExtents { kUnknown, kAsStored };

// Reads the structure of either kind of model without touching its weights. A layer is named after
// its first output.
Result<Graph> ReadGraph(std::string_view model, OpenExtents open = OpenExtents::kUnknown);

}  // namespace opline::tflite
