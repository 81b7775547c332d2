#include "replay/chunk_index.h"

#include "base/proto.h"
#include "format/events.h"

namespace opline::replay {
namespace {

std::int64_t FirstTime(format::EventDecoder decoder) {
  for (format::Event event{}; decoder.Read({&event, 1}) == 1;) {
    if (event.kind() != format::EventKind::kArgument) return event.time_ns;
  }
  return 0;
}

class Indexer {
 public:
  Result<ChunkIndex> Read(const Rereadable& file) && {
    ByteStream input = file.Stream();
    OPLINE_LET(damage, format::ReadChunks(input, [&](const format::Chunk& chunk) { Add(chunk); }));
    index_.damage = damage;
    index_.damage.lost_chunks += malformed_;
    for (auto& [serial, batch] : by_serial_) index_.descriptions.push_back(std::move(batch));
    return std::move(index_);
  }

 private:
  void Add(const format::Chunk& chunk) {
    using enum format::ChunkKind;
    switch (chunk.kind) {
      case kDescriptions:
        return AddDescriptions(chunk);
      case kEvents:
        return AddEvents(chunk);
      case kArmNnPackets:
        return index_.packets[chunk.source].push_back(chunk.location);
      case kProfilePiece:
      case kCatalogPiece:
        return index_.converted_pieces.push_back(chunk.location);
      case kWindow:
        return index_.converted_windows.push_back(chunk.location);
      default:
        return;
    }
  }

  void AddDescriptions(const format::Chunk& chunk) {
    auto descriptions = proto::Decode<format::Descriptions>(chunk.payload);
    if (descriptions) by_serial_[chunk.serial] = {chunk.source, std::move(*descriptions)};
    if (!descriptions) ++malformed_;
  }

  void AddEvents(const format::Chunk& chunk) {
    format::EventBlock block;
    const std::optional<format::EventDecoder> decoder =
        format::EventDecoder::Open(chunk.payload, block);
    if (!decoder) {
      ++malformed_;
      return;
    }
    const auto [entry, is_new] =
        positions_.try_emplace({chunk.source, block.stream}, index_.streams.size());
    if (is_new)
      index_.streams.push_back({chunk.source, block.stream, SpillList<IndexedBlock>(store_)});
    index_.streams[entry->second].blocks.push_back({chunk.location, FirstTime(*decoder)});
  }

  ChunkIndex index_;
  std::map<std::uint32_t, DescriptionBatch> by_serial_;
  std::map<std::pair<format::SourceId, std::uint32_t>, std::size_t> positions_;
  std::shared_ptr<SpillList<IndexedBlock>::Store> store_ =
      std::make_shared<SpillList<IndexedBlock>::Store>();
  std::size_t malformed_ = 0;
};

}  // namespace

Result<ChunkIndex> ChunkIndex::Of(const Rereadable& file) { return Indexer().Read(file); }

}  // namespace opline::replay
