#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

// The numbers and strings that Arm NN's packets are made of. Nothing is aligned.
namespace opline::armnn {

using ByteOrder = std::endian;

// A read past the end gives zeros and sets the status, so a decoder checks once, when it is done.
class Reader {
 public:
  Reader(std::string_view body, ByteOrder order) : body_(body), order_(order) {}

  std::uint64_t Number(std::size_t bytes);
  std::uint16_t U16() { return static_cast<std::uint16_t>(Number(2)); }
  std::uint32_t U32() { return static_cast<std::uint32_t>(Number(4)); }
  std::uint64_t U64() { return Number(8); }
  // A count that includes the closing zero, the text, and padding to a whole word.
  std::string_view String(std::size_t longest = SIZE_MAX);
  std::string_view ZeroTerminated();

  void Seek(std::uint64_t position);
  std::size_t position() const { return position_; }
  // It is also over after a failure.
  bool more() const { return position_ < body_.size(); }

  void Fail(const std::string& what);
  const Status& status() const { return status_; }

 private:
  std::string_view Take(std::uint64_t size);

  std::string_view body_;
  ByteOrder order_;
  std::size_t position_ = 0;
  Status status_;
};

class Writer {
 public:
  explicit Writer(ByteOrder order) : order_(order) {}

  Writer& Number(std::uint64_t value, std::size_t size);
  Writer& U16(std::uint64_t value) { return Number(value, 2); }
  Writer& U32(std::uint64_t value) { return Number(value, 4); }
  Writer& U64(std::uint64_t value) { return Number(value, 8); }
  Writer& String(std::string_view text);
  Writer& Raw(std::string_view more) {
    bytes += more;
    return *this;
  }

  ByteOrder order() const { return order_; }
  std::string bytes;

 private:
  ByteOrder order_;
};

}  // namespace opline::armnn
