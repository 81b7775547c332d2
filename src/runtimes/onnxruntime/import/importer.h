#pragma once

#include "kit/import/importer.h"

namespace opline::onnxruntime {

bool IsOnnxRuntimeProfile(std::string_view first_bytes);
std::string_view AdviseOnOtherOutput(std::string_view first_bytes);
Result<Profile> ReadOnnxRuntimeProfile(ByteStream& input);

inline constexpr Importer kOnnxRuntimeProfileImporter{
    .name = "onnxruntime",
    .description = "an ONNX Runtime profile (JSON)",
    .sign = Sign::kTraceOfOneWriter,
    .sniff = IsOnnxRuntimeProfile,
    .read = ReadOnnxRuntimeProfile,
    .how_to_finish = "in ONNX Runtime, call end_profiling()",
    .advise_on_neighbour = AdviseOnOtherOutput,
    .without_optimized_model =
        "to see the model's own layers, give --model and --optimized-model, or use 'opline run'"};

}  // namespace opline::onnxruntime
