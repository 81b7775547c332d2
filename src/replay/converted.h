#pragma once

#include "profile/profile.h"
#include "replay/chunk_index.h"

namespace opline::replay {

// Reads what `opline export --to opline` wrote.
Result<Profile> ReadConverted(Rereadable file, const ChunkIndex& index);

}  // namespace opline::replay
