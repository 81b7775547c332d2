#pragma once

#include "kit/import/importer.h"

namespace opline::tensorflow {

bool IsTimeline(std::string_view first_bytes);
Result<Profile> ReadTimeline(ByteStream& input);

inline constexpr Importer kTimelineImporter{.name = "tensorflow",
                                            .description = "TensorFlow's timeline",
                                            .sign = Sign::kTraceOfOneWriter,
                                            .sniff = IsTimeline,
                                            .read = ReadTimeline};

}  // namespace opline::tensorflow
