#pragma once

#include "models/model_format.h"
#include "models/onnx/bytes/external_data.h"
#include "models/onnx/bytes/ort_format.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/containers.h"
#include "models/onnx/facts.h"
#include "models/onnx/reader.h"

namespace opline::onnx {

inline constexpr ModelFormat kFormat{.name = "onnx",
                                     .title = "ONNX",
                                     .extension = ".onnx",
                                     // It has no magic bytes.
                                     .sniff =
                                         [](std::string_view bytes) {
                                           if (IsOrtFormat(bytes)) return ModelFormat::Match::kSure;
                                           return Resembles(bytes) ? ModelFormat::Match::kLikely
                                                                   : ModelFormat::Match::kNo;
                                         },
                                     .read_layers = ReadGraph,
                                     .weight_files = ExternalDataFiles,
                                     .declare_facts = DeclareFacts,
                                     .complete_shapes = CompleteShapesAndCosts,
                                     .container_inputs = ContainerInputs};

}  // namespace opline::onnx
