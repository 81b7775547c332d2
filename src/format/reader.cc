#include "format/reader.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace opline::format {
namespace {

// Returns whether it is sound. A damaged version cannot be told from a newer one.
Result<bool> ReadFileHeader(ByteStream& input) {
  const std::string_view bytes = input.Peek(sizeof(FileHeader));
  if (bytes.size() < sizeof(FileHeader)) {
    input.Skip(bytes.size());
    return true;
  }
  FileHeader header{};
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.major_version != kMajorVersion) {
    return Error{"the recording has format version " + std::to_string(header.major_version) +
                     ", and this opline reads version " + std::to_string(kMajorVersion),
                 header.major_version > kMajorVersion ? "open it with a newer opline"
                                                      : "it is damaged; copy it again"};
  }
  input.Skip(sizeof(header));
  return bytes.starts_with(kMagic);
}

// The header at the stream's position, if it is whole and sound.
std::optional<ChunkHeader> PeekHeader(ByteStream& input) {
  const std::string_view bytes = input.Peek(sizeof(ChunkHeader));
  if (bytes.size() < sizeof(ChunkHeader) || !bytes.starts_with(kSyncMarker)) return std::nullopt;
  ChunkHeader header{};
  std::memcpy(&header, bytes.data(), sizeof(header));
  const bool sound = header.header_checksum == HeaderChecksum(header) &&
                     header.raw_size <= kMaxChunkBytes &&
                     header.stored_size <= ZSTD_compressBound(kMaxChunkBytes);
  return sound ? std::optional(header) : std::nullopt;
}

void SkipToNextMarker(ByteStream& input) {
  input.Skip(1);
  while (true) {
    const std::string_view bytes = input.Peek(kSyncMarker.size());
    if (bytes.size() < kSyncMarker.size()) return input.Skip(bytes.size());
    const std::size_t found = bytes.find(kSyncMarker);
    if (found != std::string_view::npos) return input.Skip(found);
    input.Skip(bytes.size() - kSyncMarker.size() + 1);
  }
}

// Serial numbers count up from 0, with few exceptions.
class SerialSet {
 public:
  bool Insert(std::uint32_t serial) {
    if (serial < all_below_ || !others_.insert(serial).second) return false;
    while (!others_.empty() && *others_.begin() == all_below_) {
      others_.erase(others_.begin());
      ++all_below_;
    }
    // Two copies of a chunk lie close together, so one that is missing for so long is lost.
    if (constexpr std::size_t kMostOthers = 1 << 16; others_.size() > kMostOthers)
      all_below_ = *others_.begin() + std::size_t{1}, others_.erase(others_.begin());
    ++size_;
    return true;
  }
  std::size_t size() const { return size_; }

 private:
  std::size_t all_below_ = 0;
  std::set<std::uint32_t> others_;
  std::size_t size_ = 0;
};

}  // namespace

Decompressor::Decompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

bool Decompressor::Unpack(const ChunkLocation& chunk, std::string_view stored,
                          std::string& payload) {
  if (stored.size() != chunk.stored_size || Checksum(stored) != chunk.checksum) return false;
  payload.resize(chunk.raw_size);
  return ZSTD_decompressDCtx(context_.get(), payload.data(), payload.size(), stored.data(),
                             stored.size()) == payload.size();
}

Status ChunkRereader::Read(const ChunkLocation& chunk, std::string& payload) {
  stored_.resize(chunk.stored_size);
  OPLINE_LET(size, file_.Read(chunk.offset, stored_.data(), stored_.size()));
  if (decompressor_.Unpack(chunk, {stored_.data(), size}, payload)) return {};
  return Error{"the recording was overwritten after it was opened", "open it again"};
}

bool IsRecording(std::string_view first_bytes) {
  if (first_bytes.size() > sizeof(FileHeader) &&
      first_bytes.substr(sizeof(FileHeader)).starts_with(kSyncMarker))
    return true;
  return !first_bytes.empty() && kMagic.starts_with(first_bytes.substr(0, kMagic.size()));
}

bool MayBeReplaced(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return true;
  constexpr std::size_t kEnough = 64;
  Result<ByteStream> file = ByteStream::Open(path);
  return file && (file->Peek(kEnough).empty() || file->Peek(kEnough).starts_with(kMagic));
}

Result<Damage> ReadChunks(ByteStream& input, const std::function<void(const Chunk&)>& on_chunk) {
  OPLINE_LET(has_sound_header, ReadFileHeader(input));
  Damage damage{.bad_spots = has_sound_header ? 0U : 1U, .cut_off = true};
  SerialSet serials;
  Decompressor decompressor;
  std::size_t chunks_written = 0;
  bool after_bad_bytes = false;
  std::string payload;
  while (!input.Peek(1).empty()) {
    const std::optional<ChunkHeader> header = PeekHeader(input);
    const std::size_t size = header ? sizeof(ChunkHeader) + header->stored_size : 0;
    const ChunkLocation location =
        header ? ChunkLocation{input.offset() + sizeof(ChunkHeader), header->stored_size,
                               header->raw_size, header->payload_checksum}
               : ChunkLocation();
    if (!header ||
        !decompressor.Unpack(
            location, input.Peek(size).substr(sizeof(ChunkHeader), header->stored_size), payload)) {
      after_bad_bytes = true;
      SkipToNextMarker(input);
      continue;
    }
    input.Skip(size);
    // Bad bytes with nothing sound after them are the cut-off end, not damage.
    if (std::exchange(after_bad_bytes, false)) ++damage.bad_spots;
    if (!serials.Insert(header->serial)) continue;
    chunks_written = std::max(chunks_written, std::size_t{header->serial} + 1);
    if (header->kind == ChunkKind::kEnd) damage.cut_off = false;
    on_chunk({header->kind, header->source, header->serial, payload, location});
  }
  OPLINE_TRY(input.status());
  damage.lost_chunks = chunks_written - serials.size();
  return damage;
}

}  // namespace opline::format
