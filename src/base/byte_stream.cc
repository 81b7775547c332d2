#include "base/byte_stream.h"

#include <unistd.h>

#include <cerrno>
#include <memory>

namespace opline {
namespace {

Result<std::size_t> BytesRead(ssize_t got) {
  if (got < 0) return Error{"reading failed: " + ErrnoText(errno), "check the disk"};
  return static_cast<std::size_t>(got);
}

}  // namespace

Result<ByteStream> ByteStream::Open(const std::string& path) {
  OPLINE_LET(fd, OpenForReading(path));
  return FromFd(std::move(fd));
}

ByteStream ByteStream::FromFd(UniqueFd fd) {
  const auto owned = std::make_shared<UniqueFd>(std::move(fd));
  ByteStream stream = FromSource([owned](char* out, std::size_t room) {
    return BytesRead(TEMP_FAILURE_RETRY(read(owned->get(), out, room)));
  });
  if (lseek(owned->get(), 0, SEEK_CUR) == 0) stream.file_ = owned;
  return stream;
}

ByteStream ByteStream::FromWholeFile(UniqueFd fd) {
  const auto owned = std::make_shared<UniqueFd>(std::move(fd));
  ByteStream stream = FromSource([owned, offset = off_t{0}](char* out, std::size_t room) mutable {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(owned->get(), out, room, offset));
    if (got > 0) offset += got;
    return BytesRead(got);
  });
  stream.file_ = owned;
  return stream;
}

ByteStream ByteStream::FromSource(Source source) {
  ByteStream stream;
  stream.source_ = std::move(source);
  return stream;
}

ByteStream ByteStream::FromBytes(std::string bytes) {
  ByteStream stream;
  stream.buffer_ = std::move(bytes);
  return stream;
}

std::string_view ByteStream::Peek(std::size_t count) {
  constexpr std::size_t kReadSize = 1 << 18;
  while (buffer_.size() - start_ < count && source_) {
    buffer_.erase(0, std::exchange(start_, 0));
    const std::size_t held = buffer_.size();
    buffer_.resize(held + kReadSize);
    const Result<std::size_t> got = source_(buffer_.data() + held, kReadSize);
    if (!got) status_ = got.error();
    buffer_.resize(held + (got ? *got : 0));
    if (buffer_.size() == held) source_ = nullptr;
  }
  return std::string_view(buffer_).substr(start_);
}

}  // namespace opline
