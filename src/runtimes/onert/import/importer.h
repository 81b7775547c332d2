#pragma once

#include "kit/import/importer.h"

namespace opline::onert {

bool IsOneTrace(std::string_view first_bytes);
Result<Profile> ReadOneTrace(ByteStream& input);

inline constexpr Importer kOneTraceImporter{.name = "onert",
                                            .description = "ONE's trace.chrome.json",
                                            .sign = Sign::kTraceOfOneWriter,
                                            .sniff = IsOneTrace,
                                            .read = ReadOneTrace};

}  // namespace opline::onert
