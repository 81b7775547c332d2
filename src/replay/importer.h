#pragma once

#include "format/reader.h"
#include "kit/import/importer.h"

namespace opline {

Result<Profile> ReadRecording(ByteStream& input);

inline constexpr Importer kRecordingImporter{.name = "opline",
                                             .description = "an opline recording",
                                             .sniff = format::IsRecording,
                                             .read = ReadRecording};

}  // namespace opline
