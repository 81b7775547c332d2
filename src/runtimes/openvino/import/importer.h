#pragma once

#include "kit/import/importer.h"

namespace opline::openvino {

bool IsOpenVinoCounters(std::string_view first_bytes);
Result<Profile> ReadOpenVinoCounters(ByteStream& input);

inline constexpr Importer kOpenVinoCountersImporter{
    .name = "openvino",
    .description = "the counters CSV of OpenVINO's benchmark_app",
    .sign = Sign::kText,
    .sniff = IsOpenVinoCounters,
    .read = ReadOpenVinoCounters};

}  // namespace opline::openvino
