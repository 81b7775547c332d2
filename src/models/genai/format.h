#pragma once

#include "models/onnx/format.h"

namespace opline::genai {

Result<std::string> DecoderIn(std::string_view config);

// A folder for onnxruntime-genai. It stands for the ONNX file of its decoder.
inline constexpr ModelFormat kFormat{
    .name = "genai",
    .title = "genai",
    .extension = "",
    .sniff = [](std::string_view /*config*/) { return ModelFormat::Match::kSure; },
    .read_layers = onnx::kFormat.read_layers,
    .index_file = "genai_config.json",
    .file_with_layers = DecoderIn,
    .format_inside = &onnx::kFormat};

}  // namespace opline::genai
