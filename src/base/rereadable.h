#pragma once

#include <string>

#include "base/byte_stream.h"
#include "base/spill_buffer.h"

namespace opline {

// The bytes of a stream, to be read more than once and in any order.
class Rereadable {
 public:
  // Nothing of the stream may have been skipped. A large regular file is read where it lies; a
  // pipe, or a file that is small enough to be safe from later changes for nothing, is copied.
  static Result<Rereadable> From(ByteStream& input);
  static Rereadable Of(std::string bytes);

  // It must not outlive this.
  ByteStream Stream() const;
  // Returns how many bytes it read. Any thread may call it.
  Result<std::size_t> Read(std::size_t offset, char* out, std::size_t count) const;

 private:
  UniqueFd file_;
  SpillBuffer copy_;
  std::string given_;
  std::size_t size_ = 0;
};

}  // namespace opline
