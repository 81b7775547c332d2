#pragma once

#include "models/model_format.h"
#include "models/tflite/format.h"

namespace opline::nnpackage {

Result<std::string> OnlyModelIn(std::string_view manifest);

// A folder with a TFLite or Circle model.
inline constexpr ModelFormat kFormat{
    .name = "nnpackage",
    .title = "nnpackage",
    .extension = "",
    .sniff = [](std::string_view /*manifest*/) { return ModelFormat::Match::kSure; },
    .read_layers = tflite::kFormat.read_layers,
    .index_file = "metadata/MANIFEST",
    .file_with_layers = OnlyModelIn};

}  // namespace opline::nnpackage
