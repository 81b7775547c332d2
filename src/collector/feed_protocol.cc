#include "collector/feed_protocol.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "base/proto.h"
#include "collector/output_file.h"

namespace opline {

FeedMessage FeedMessage::Of(const format::History::Change& change) {
  FeedMessage message{.kind = change.kind,
                      .time_ns = change.time.count(),
                      .source = change.source,
                      .model = change.model};
  if (const format::SharedChunk& packed = change.chunk) {
    message.chunk = {{reinterpret_cast<const char*>(&packed->header), sizeof(packed->header)},
                     packed->stored};
  }
  return message;
}

std::optional<format::History::Change> FeedMessage::change() const {
  using enum format::History::Change::Kind;
  format::History::Change change{kind, Nanos(time_ns), source, model};
  if (kind == kRemoval || kind == kFlush || kind == kCut) return change;
  if (!chunk || chunk->header.size() != sizeof(format::ChunkHeader)) return std::nullopt;
  format::PackedChunk packed{{}, std::string(chunk->stored)};
  std::memcpy(&packed.header, chunk->header.data(), sizeof(packed.header));
  change.chunk = std::make_shared<format::PackedChunk>(std::move(packed));
  return change;
}

std::string FeedMessage::Framed() const {
  const std::string encoded = proto::Encode(*this);
  const auto size = static_cast<std::uint32_t>(encoded.size());
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + encoded;
}

// The folder goes by its inode, which is the same under any of its names.
Result<std::string> FeedAddressOf(const std::string& file) {
  const std::filesystem::path path = FollowLinks(file);
  struct stat folder {};
  if (stat(path.parent_path().c_str(), &folder) != 0)
    return Error{fmt::format("cannot find the folder of '{}': {}", file, ErrnoText(errno)),
                 "give the name that 'opline record' has after -o"};
  return fmt::format("opline-feed-{:x}-{:x}-{:08x}", folder.st_dev, folder.st_ino,
                     format::Checksum(path.filename().string()));
}

}  // namespace opline
