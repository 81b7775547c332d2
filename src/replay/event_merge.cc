#include "replay/event_merge.h"

namespace opline::replay {

EventMerge::EventMerge(const Rereadable& file, const std::vector<IndexedStream>& streams)
    : file_(file), streams_(streams), cursors_(streams.size()) {
  for (std::size_t stream = 0; stream < streams.size(); ++stream) WaitForNextBlock(stream);
}

void EventMerge::WaitForNextBlock(std::size_t stream) {
  const SpillList<IndexedBlock>& blocks = streams_[stream].blocks;
  if (const std::size_t next = cursors_[stream].blocks_read; next < blocks.size())
    Wait(stream, blocks[next].first_time_ns);
}

Status EventMerge::OpenNextBlock(std::size_t stream) {
  Cursor& cursor = cursors_[stream];
  cursor.block = spare_ ? std::move(spare_) : std::make_unique<OpenBlock>();
  OpenBlock& block = *cursor.block;
  OPLINE_TRY(file_.Read(streams_[stream].blocks[cursor.blocks_read++].location, block.payload));
  // Only blocks that open are in the index.
  block.decoder =
      format::EventDecoder::Open(block.payload, block.header).value_or(format::EventDecoder());
  block.next = block.end = block.events.data();
  return {};
}

}  // namespace opline::replay
