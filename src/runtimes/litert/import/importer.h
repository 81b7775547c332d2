#pragma once

#include "base/strings.h"
#include "kit/import/importer.h"

namespace opline::litert {

bool IsTfLiteBenchmark(std::string_view first_bytes);
Result<Profile> ReadTfLiteBenchmark(ByteStream& input);

inline constexpr Importer kTfLiteBenchmarkImporter{
    .name = "tflite",
    .description = "the log or CSV of TFLite's or LiteRT's benchmark",
    .sign = Sign::kText,
    .sniff = IsTfLiteBenchmark,
    .read = ReadTfLiteBenchmark,
    .advise_on_neighbour = [](std::string_view text) -> std::string_view {
      return Contains(text, "Benchmarking failed.")
                 ? "it is the log of a benchmark_model that failed: mend what its last lines name"
                 : "";
    }};

}  // namespace opline::litert
