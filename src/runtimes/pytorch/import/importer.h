#pragma once

#include "kit/import/importer.h"

namespace opline {

bool IsKinetoTrace(std::string_view first_bytes);
Result<Profile> ReadKinetoTrace(ByteStream& input);

inline constexpr Importer kKinetoTraceImporter{.name = "kineto",
                                               .description = "a PyTorch trace",
                                               .sniff = IsKinetoTrace,
                                               .read = ReadKinetoTrace};

}  // namespace opline
