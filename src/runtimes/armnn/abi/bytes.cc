#include "runtimes/armnn/abi/bytes.h"

#include <algorithm>

namespace opline::armnn {

void Reader::Fail(const std::string& what) {
  if (status_) status_ = Error{what};
  position_ = body_.size();
}

std::string_view Reader::Take(std::uint64_t size) {
  if (size > body_.size() - position_) {
    Fail("a field of " + std::to_string(size) + " bytes at offset " + std::to_string(position_) +
         " runs past its " + std::to_string(body_.size()) + " bytes");
    return {};
  }
  return body_.substr(std::exchange(position_, position_ + size), size);
}

void Reader::Seek(std::uint64_t position) {
  if (position > body_.size())
    Fail("the offset " + std::to_string(position) + " points outside its " +
         std::to_string(body_.size()) + " bytes");
  if (status_) position_ = position;
}

std::uint64_t Reader::Number(std::size_t bytes) {
  const std::string_view taken = Take(bytes);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < taken.size(); ++i)
    value =
        value << 8 | static_cast<std::uint8_t>(taken[order_ == ByteOrder::big ? i : bytes - 1 - i]);
  return value;
}

std::string_view Reader::String(std::size_t longest) {
  const std::uint64_t count = U32();
  const std::string_view text =
      Take((count + 3) / 4 * 4).substr(0, std::min<std::size_t>(count, longest));
  return text.substr(0, text.find('\0'));
}

std::string_view Reader::ZeroTerminated() {
  const std::size_t end = body_.find('\0', position_);
  if (end == std::string_view::npos)
    Fail("a text at offset " + std::to_string(position_) + " never ends");
  if (!status_) return {};
  const std::size_t begin = std::exchange(position_, end + 1);
  return body_.substr(begin, end - begin);
}

Writer& Writer::Number(std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i)
    bytes += static_cast<char>(value >> 8 * (order_ == ByteOrder::big ? size - 1 - i : i));
  return *this;
}

Writer& Writer::String(std::string_view text) {
  U32(text.size() + 1).Raw(text).bytes.append(4 - text.size() % 4, '\0');
  return *this;
}

}  // namespace opline::armnn
