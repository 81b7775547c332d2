#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/result.h"

namespace opline {

// A forward-only view of a file or pipe, holding only what its reader has asked to see.
class ByteStream {
 public:
  static Result<ByteStream> Open(const std::string& path);
  static ByteStream FromFd(UniqueFd fd);
  // From its start. The descriptor's position stays, so its file can be written meanwhile.
  static ByteStream FromWholeFile(UniqueFd fd);
  static ByteStream FromBytes(std::string bytes);
  // It fills some of the room and says how much; 0 is the end.
  using Source = std::function<Result<std::size_t>(char* out, std::size_t room)>;
  static ByteStream FromSource(Source source);

  // Everything buffered: at least `count` bytes unless the input ends first.
  // The view is valid until the next call of Peek.
  std::string_view Peek(std::size_t count);
  void Skip(std::size_t count) {
    start_ += count;
    offset_ += count;
  }
  std::size_t offset() const { return offset_; }
  // The descriptor of the file whose very bytes these are, from its first on. Otherwise -1.
  int file_from_start() const { return file_ && offset_ == 0 ? file_->get() : -1; }
  // A read error ends the stream early; this tells it from the real end.
  const Status& status() const { return status_; }

 private:
  std::shared_ptr<UniqueFd> file_;
  Source source_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t offset_ = 0;
  Status status_;
};

}  // namespace opline
