#pragma once

#include "kit/import/importer.h"

namespace opline {

bool IsChromeTrace(std::string_view first_bytes);
Result<Profile> ReadChromeTrace(ByteStream& input);

inline constexpr Importer kChromeTraceImporter{.name = "chrome",
                                               .description = "a Chrome trace",
                                               .sign = Sign::kAnyTrace,
                                               .sniff = IsChromeTrace,
                                               .read = ReadChromeTrace};

}  // namespace opline
