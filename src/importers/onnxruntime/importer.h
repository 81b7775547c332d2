#pragma once

#include "importers/importer.h"
#include "wire/onnxruntime/trace.h"

namespace opline {

Result<Profile> ReadOnnxRuntimeProfile(ByteStream& input);

inline constexpr Importer kOnnxRuntimeImporter{.name = "onnxruntime",
                                               .description = "an ONNX Runtime profile (JSON)",
                                               .sniff = ort::IsTrace,
                                               .read = ReadOnnxRuntimeProfile};

}  // namespace opline
