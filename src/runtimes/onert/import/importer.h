#pragma once

#include "kit/import/importer.h"

namespace opline::onert {

bool IsOneTrace(std::string_view first_bytes);
Result<Profile> ReadOneTrace(ByteStream& input);
std::string_view AdviseOnSummary(std::string_view first_bytes);

inline constexpr Importer kOneTraceImporter{.name = "onert",
                                            .description = "ONE's trace.chrome.json",
                                            .sign = Sign::kTraceOfOneWriter,
                                            .sniff = IsOneTrace,
                                            .read = ReadOneTrace,
                                            .advise_on_neighbour = AdviseOnSummary};

}  // namespace opline::onert
