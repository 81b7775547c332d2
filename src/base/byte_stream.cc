#include "base/byte_stream.h"

#include <unistd.h>

#include <cerrno>

namespace opline {

Result<ByteStream> ByteStream::Open(const std::string& path) {
  OPLINE_LET(fd, OpenForReading(path));
  return FromFd(std::move(fd));
}

ByteStream ByteStream::FromFd(UniqueFd fd) {
  ByteStream stream;
  stream.fd_ = std::move(fd);
  return stream;
}

ByteStream ByteStream::FromBytes(std::string bytes) {
  ByteStream stream;
  stream.buffer_ = std::move(bytes);
  return stream;
}

std::string_view ByteStream::Peek(std::size_t count) {
  constexpr std::size_t kReadSize = 1 << 18;
  while (buffer_.size() - start_ < count && fd_) {
    buffer_.erase(0, std::exchange(start_, 0));
    const std::size_t held = buffer_.size();
    buffer_.resize(held + kReadSize);
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd_.get(), buffer_.data() + held, kReadSize));
    if (got < 0) status_ = Error{"reading failed: " + ErrnoText(errno), "check the disk"};
    buffer_.resize(got > 0 ? held + static_cast<std::size_t>(got) : held);
    if (got <= 0) fd_ = UniqueFd();
  }
  return std::string_view(buffer_).substr(start_);
}

}  // namespace opline
