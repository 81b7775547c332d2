#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "format/events.h"
#include "replay/chunk_index.h"

namespace opline::replay {

// Hands over the events of all streams in order of time. It holds one block of each stream that is
// under way, however the blocks lie in the file.
class EventMerge {
 public:
  EventMerge(const Rereadable& file, const std::vector<IndexedStream>& streams);

  // The handler is given the stream's position and then: in OnBlock, each block without its events;
  // in OnEvents, some events and the time up to which to take them; and in OnMalformed nothing
  // more, where the rest of a block cannot be read.
  Status Run(auto& handler) {
    while (!waiting_.empty()) {
      std::pop_heap(waiting_.begin(), waiting_.end(), std::greater<>());
      const std::size_t stream = waiting_.back().second;
      waiting_.pop_back();
      OPLINE_LET(goes_on, Advance(stream, others_resume_at(), handler));
      if (!goes_on) break;
    }
    return {};
  }

  // When the next event of another stream than the current one happened.
  std::int64_t others_resume_at() const {
    return waiting_.empty() ? INT64_MAX : waiting_.front().first;
  }

 private:
  struct OpenBlock {
    std::string payload;
    format::EventBlock header;
    format::EventDecoder decoder;
    std::array<format::Event, 256> events;
    const format::Event* next = nullptr;
    const format::Event* end = nullptr;
  };
  struct Cursor {
    std::size_t blocks_read = 0;
    std::unique_ptr<OpenBlock> block;
  };

  Result<bool> Advance(std::size_t stream, std::int64_t limit, auto& handler) {
    Cursor& cursor = cursors_[stream];
    if (!cursor.block) {
      OPLINE_TRY(OpenNextBlock(stream));
      handler.OnBlock(stream, cursor.block->header);
    }
    OpenBlock& block = *cursor.block;
    do {
      block.next = handler.OnEvents(stream, {block.next, block.end}, limit);
      if (block.next == nullptr) return false;
      if (block.next != block.end) {
        Wait(stream, block.next->time_ns);
        return true;
      }
      block.next = block.events.data();
      block.end = block.next + block.decoder.Read(block.events);
    } while (block.next != block.end);
    if (block.decoder.is_malformed()) handler.OnMalformed(stream);
    spare_ = std::move(cursor.block);
    WaitForNextBlock(stream);
    return true;
  }

  void Wait(std::size_t stream, std::int64_t time_ns) {
    waiting_.emplace_back(time_ns, stream);
    std::push_heap(waiting_.begin(), waiting_.end(), std::greater<>());
  }
  void WaitForNextBlock(std::size_t stream);
  Status OpenNextBlock(std::size_t stream);

  format::ChunkRereader file_;
  const std::vector<IndexedStream>& streams_;
  std::vector<Cursor> cursors_;
  std::vector<std::pair<std::int64_t, std::size_t>> waiting_;  // A heap of next times and streams.
  std::unique_ptr<OpenBlock> spare_;
};

}  // namespace opline::replay
