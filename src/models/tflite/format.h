#pragma once

#include "models/model_format.h"
#include "models/tflite/facts.h"
#include "models/tflite/reader.h"
#include "models/tflite/signatures.h"

namespace opline::tflite {

inline constexpr ModelFormat kFormat{
    .name = "tflite",
    .title = "TFLite",
    .extension = ".tflite",
    .sniff =
        [](std::string_view bytes) {
          return IsModel(bytes) ? ModelFormat::Match::kSure : ModelFormat::Match::kNo;
        },
    .read_layers = [](std::string_view bytes) { return ReadGraph(bytes); },
    .declare_facts = DeclareFacts,
    .signatures = ReadSignatures};

inline constexpr ModelFormat kCircleFormat{
    .name = "circle",
    .title = "Circle",
    .extension = ".circle",
    .sniff =
        [](std::string_view bytes) {
          return IsCircleModel(bytes) ? ModelFormat::Match::kSure : ModelFormat::Match::kNo;
        },
    .read_layers = kFormat.read_layers,
    .declare_facts = DeclareFacts};

}  // namespace opline::tflite
