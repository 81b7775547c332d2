#pragma once

#include "kit/import/importer.h"

namespace opline::executorch {

bool IsEtDump(std::string_view first_bytes);
Result<Profile> ReadEtDump(ByteStream& input);

inline constexpr Importer kEtDumpImporter{.name = "etdump",
                                          .description = "ExecuTorch's ETDump",
                                          .sign = Sign::kMagicBytes,
                                          .sniff = IsEtDump,
                                          .read = ReadEtDump};

}  // namespace opline::executorch
