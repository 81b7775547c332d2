#pragma once

#include <map>
#include <vector>

#include "base/spill_vector.h"
#include "format/descriptions.h"
#include "format/reader.h"

namespace opline::replay {

struct IndexedBlock {
  format::ChunkLocation location;
  std::int64_t first_time_ns;  // 0 if it holds only arguments.
};

// One ring's blocks of events, in their order.
struct IndexedStream {
  format::SourceId source = 0;
  std::uint32_t id = 0;
  SpillList<IndexedBlock> blocks;
  // If its earlier blocks were left out by design: they have nothing from this time on.
  std::optional<Nanos> kept_from{};
};

struct DescriptionBatch {
  format::SourceId source = 0;
  format::Descriptions descriptions;
};

// What one pass over a recording's chunks finds, without reading their events.
struct ChunkIndex {
  static Result<ChunkIndex> Of(const Rereadable& file);

  std::vector<DescriptionBatch> descriptions;  // In the order in which they were written.
  std::vector<IndexedStream> streams;
  std::map<format::SourceId, std::vector<format::ChunkLocation>> packets;
  std::vector<format::ChunkLocation> converted_pieces;
  SpillList<format::ChunkLocation> converted_windows;
  format::Damage damage;
};

}  // namespace opline::replay
