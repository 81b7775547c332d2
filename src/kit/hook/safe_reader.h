#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace opline::hook {

using Address = std::uintptr_t;

// Reads libstdc++'s objects at addresses that may be wrong. The kernel does the reading, so a wrong
// one gives an empty answer and never a fault. It remembers what it has read: use it briefly.
class SafeReader {
 public:
  // A run of elements.
  struct Span {
    Address begin = 0;
    std::size_t size = 0;
  };

  bool Read(Address from, void* to, std::size_t size);
  // 0 if it cannot be read.
  Address Word(Address at);
  // `is_shared` is for the copy-on-write std::string of the old ABI.
  std::optional<std::string> String(Address at, bool is_shared);
  // A std::vector of pointers or of other words.
  std::optional<Span> Vector(Address at);
  std::vector<Address> Words(Address vector);
  // 0 if there is no such element.
  Address Element(Address vector, std::size_t index);
  // An absl::InlinedVector.
  Span InlinedVector(Address at);
  // Where the entries of a std::unordered_map lie. Each begins with its key.
  std::vector<Address> Entries(Address table);
  // Whether the object is of this class, or of one that begins with it.
  bool IsA(Address object, std::string_view mangled_name);

 private:
  static constexpr std::size_t kBlockBytes = 1024;  // It divides every size of page.
  struct Block {
    Address begin = 0;
    std::array<char, kBlockBytes> bytes;
  };

  bool Fetch(Address from, Block& block);
  bool TypeNameStartsWith(Address type, std::string_view prefix);
  bool Derives(Address type, std::string_view mangled_name, int levels);

  std::vector<Block> blocks_{64};
  std::array<UniqueFd, 2> pipe_;
};

}  // namespace opline::hook
