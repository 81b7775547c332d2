#include "kit/hook/virtual_table.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

namespace opline::hook {
namespace {

struct Segment {
  char* begin;
  char* end;
  ElfW(Word) flags;

  bool Holds(const void* address, std::size_t size) const {
    return address >= begin && address < end &&
           size <= static_cast<std::size_t>(end - static_cast<const char*>(address));
  }
};

std::vector<Segment> LoadedSegments(const Library& library) {
  std::vector<Segment> segments;
  for (const ElfW(Phdr) & header : library.segments()) {
    char* begin = library.AddressOf(header.p_vaddr);
    if (header.p_type == PT_LOAD)
      segments.push_back({begin, begin + header.p_filesz, header.p_flags});
  }
  return segments;
}

}  // namespace

// A virtual table is {0, type_info, functions...}, and a type_info is {its own table, name}. The
// search starts from the tables, which the loader has touched already. A search for the name would
// bring the library's whole file into the host's memory.
Result<void**> FindVirtualTable(const Library& library, std::string_view mangled_type_name) {
  constexpr std::size_t kWordsLookedAt = 5;
  const std::vector<Segment> segments = LoadedSegments(library);
  const auto lies_in = [&](ElfW(Word) flag, const void* address, std::size_t size) {
    return std::any_of(segments.begin(), segments.end(), [&](const Segment& segment) {
      return (segment.flags & flag) != 0 && segment.Holds(address, size);
    });
  };
  const auto is_code = [&](const void* pointer) { return lies_in(PF_X, pointer, 1); };
  const std::string name = std::string(mangled_type_name) + '\0';
  const auto is_the_table = [&](void** words) {
    if (words[0] != nullptr || !lies_in(PF_W, words[1], 2 * sizeof(void*)) ||
        !std::all_of(words + 2, words + kWordsLookedAt, is_code))
      return false;
    const char* text = nullptr;
    std::memcpy(&text, static_cast<char*>(words[1]) + sizeof(void*), sizeof(text));
    return lies_in(PF_R, text, name.size()) && std::string_view(text, name.size()) == name;
  };
  std::vector<void**> tables;
  for (const Segment& segment : segments) {
    // Pointers are filled in by the loader, so they lie only in segments that start out writable.
    if ((segment.flags & PF_W) == 0) continue;
    char* first = segment.begin + -reinterpret_cast<std::uintptr_t>(segment.begin) % sizeof(void*);
    for (auto* words = reinterpret_cast<void**>(first);
         segment.Holds(words, kWordsLookedAt * sizeof(void*)); ++words) {
      if (is_the_table(words)) tables.push_back(words + 2);
    }
  }
  if (tables.size() == 1) return tables.front();
  return Error{"the library has " + std::to_string(tables.size()) + " virtual tables for " +
               std::string(mangled_type_name)};
}

}  // namespace opline::hook
