#pragma once

#include "kit/import/importer.h"

namespace opline::litert {

bool IsTfLiteBenchmark(std::string_view first_bytes);
Result<Profile> ReadTfLiteBenchmark(ByteStream& input);

inline constexpr Importer kTfLiteBenchmarkImporter{
    .name = "tflite",
    .description = "the log or CSV of TFLite's or LiteRT's benchmark",
    .sign = Sign::kText,
    .sniff = IsTfLiteBenchmark,
    .read = ReadTfLiteBenchmark};

}  // namespace opline::litert
