#include "base/rereadable.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace opline {
namespace {

// Calls `copy` with each part of a range that lies in one region.
void ByRegion(const SpillBuffer& buffer, std::size_t offset, std::size_t count, const auto& copy) {
  constexpr std::size_t kRegion = SpillBuffer::kRegionBytes;
  for (std::size_t done = 0; done < count;) {
    const std::size_t size = std::min(count - done, kRegion - (offset + done) % kRegion);
    copy(buffer.At(offset + done), done, size);
    done += size;
  }
}

}  // namespace

Result<Rereadable> Rereadable::From(ByteStream& input) {
  constexpr off_t kLargestCopied = 1 << 20;
  Rereadable bytes;
  struct stat file {};
  if (const int fd = input.file_from_start();
      fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > kLargestCopied) {
    bytes.file_ = UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    bytes.size_ = static_cast<std::size_t>(file.st_size);
    if (bytes.file_) return bytes;
    bytes.size_ = 0;
  }
  for (std::string_view piece; !(piece = input.Peek(1)).empty(); input.Skip(piece.size())) {
    bytes.copy_.Grow(bytes.size_ + piece.size());
    ByRegion(bytes.copy_, bytes.size_, piece.size(),
             [&](char* to, std::size_t done, std::size_t size) { piece.copy(to, size, done); });
    bytes.size_ += piece.size();
  }
  OPLINE_TRY(input.status());
  return bytes;
}

Rereadable Rereadable::Of(std::string bytes) {
  Rereadable held;
  held.size_ = bytes.size();
  held.given_ = std::move(bytes);
  return held;
}

Result<std::size_t> Rereadable::Read(std::size_t offset, char* out, std::size_t count) const {
  count = std::min(count, size_ - std::min(offset, size_));
  if (!given_.empty()) return given_.copy(out, count, std::min(offset, size_));
  if (!file_) {
    ByRegion(copy_, offset, count, [&](const char* from, std::size_t done, std::size_t size) {
      std::memcpy(out + done, from, size);
    });
    return count;
  }
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(file_.get(), out + done, count - done, static_cast<off_t>(offset + done)));
    if (got < 0) return Error{"reading failed: " + ErrnoText(errno), "check the disk"};
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

ByteStream Rereadable::Stream() const {
  return ByteStream::FromSource(
      [this, offset = std::size_t{0}](char* out, std::size_t room) mutable {
        Result<std::size_t> got = Read(offset, out, room);
        if (got) offset += *got;
        return got;
      });
}

}  // namespace opline
