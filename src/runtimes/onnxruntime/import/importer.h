#pragma once

#include "kit/import/importer.h"

namespace opline {

bool IsOnnxRuntimeProfile(std::string_view first_bytes);
Result<Profile> ReadOnnxRuntimeProfile(ByteStream& input);

inline constexpr Importer kOnnxRuntimeProfileImporter{
    .name = "onnxruntime",
    .description = "an ONNX Runtime profile (JSON)",
    .sniff = IsOnnxRuntimeProfile,
    .read = ReadOnnxRuntimeProfile};

}  // namespace opline
