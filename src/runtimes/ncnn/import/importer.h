#pragma once

#include "kit/import/importer.h"

namespace opline::ncnn {

bool IsLayerLog(std::string_view first_bytes);
std::string_view AdviseOnOtherOutput(std::string_view first_bytes);
Result<Profile> ImportLayerLog(ByteStream& input);

inline constexpr Importer kLayerLogImporter{.name = "ncnn",
                                            .description = "ncnn's log of layers",
                                            .sign = Sign::kText,
                                            .sniff = IsLayerLog,
                                            .read = ImportLayerLog,
                                            .advise_on_neighbour = AdviseOnOtherOutput};

}  // namespace opline::ncnn
