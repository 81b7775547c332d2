#pragma once

#include "kit/import/importer.h"

namespace opline::openvino {

bool IsOpenVinoCounters(std::string_view first_bytes);
std::string_view AdviseOnOtherOutput(std::string_view first_bytes);
Result<Profile> ReadOpenVinoCounters(ByteStream& input);

inline constexpr Importer kOpenVinoCountersImporter{
    .name = "openvino",
    .description = "the counters of OpenVINO's benchmark_app, as CSV or from -pc",
    .sign = Sign::kText,
    .sniff = IsOpenVinoCounters,
    .read = ReadOpenVinoCounters,
    .advise_on_neighbour = AdviseOnOtherOutput};

}  // namespace opline::openvino
