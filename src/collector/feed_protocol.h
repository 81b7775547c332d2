#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/history.h"

// What a running `record` sends to those who follow it. They send nothing. Each message is its
// size in four bytes, and then a FeedMessage.
namespace opline {

struct FeedMessage {
  struct Greeting {
    std::string version;
    std::uint32_t keep_last_ms = 0;
    std::string refusal{};  // If it is not empty, nothing follows.
    static void Fields(auto& self, auto field) {
      field(1, self.version), field(2, self.keep_last_ms), field(3, self.refusal);
    }
  };
  struct Chunk {
    std::string_view header;
    std::string_view stored;
    static void Fields(auto& self, auto field) { field(1, self.header), field(2, self.stored); }
  };

  // It refers to the change.
  static FeedMessage Of(const format::History::Change& change);
  // Empty if it is none.
  std::optional<format::History::Change> change() const;
  std::string Framed() const;

  std::optional<Greeting> greeting{};  // Only in the first message.
  bool is_last = false;                // The program has ended.
  format::History::Change::Kind kind{};
  std::int64_t time_ns = 0;
  format::SourceId source = 0;
  std::uint32_t model = 0;
  std::optional<Chunk> chunk{};
  std::uint64_t skipped_chunks = 0;  // So far, as this follower was too far behind.
  static void Fields(auto& self, auto field) {
    field(1, self.greeting), field(2, self.is_last), field(3, self.kind), field(4, self.time_ns);
    field(5, self.source), field(6, self.model), field(7, self.chunk);
    field(8, self.skipped_chunks);
  }
};

// The abstract address at which the `record` that writes this file can be followed. The file need
// not be there yet.
Result<std::string> FeedAddressOf(const std::string& file);

}  // namespace opline
