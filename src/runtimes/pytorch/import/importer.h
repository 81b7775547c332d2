#pragma once

#include "kit/import/importer.h"

namespace opline::pytorch {

bool IsKinetoTrace(std::string_view first_bytes);
std::string_view AdviseOnOtherOutput(std::string_view first_bytes);
Result<Profile> ReadKinetoTrace(ByteStream& input);

inline constexpr Importer kKinetoTraceImporter{.name = "kineto",
                                               .description = "a PyTorch trace",
                                               .sign = Sign::kTraceOfOneWriter,
                                               .sniff = IsKinetoTrace,
                                               .read = ReadKinetoTrace,
                                               .advise_on_neighbour = AdviseOnOtherOutput};

}  // namespace opline::pytorch
