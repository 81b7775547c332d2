#include "hooks/onnxruntime/virtual_table.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

namespace opline::ort {
namespace {

struct Segment {
  char* begin;
  char* end;
  ElfW(Word) flags;

  bool Holds(const void* address) const { return address >= begin && address < end; }
};

std::vector<Segment> LoadedSegments(const hooks::Library& library) {
  std::vector<Segment> segments;
  for (const ElfW(Phdr) & header : library.segments()) {
    char* begin = library.AddressOf(header.p_vaddr);
    if (header.p_type == PT_LOAD)
      segments.push_back({begin, begin + header.p_filesz, header.p_flags});
  }
  return segments;
}

// Pointers are filled in by the loader, so they lie only in segments that start out writable.
std::vector<void**> FindPointersTo(const void* target, const std::vector<Segment>& segments) {
  std::vector<void**> found;
  for (const Segment& segment : segments) {
    if ((segment.flags & PF_W) == 0) continue;
    char* first = segment.begin + -reinterpret_cast<std::uintptr_t>(segment.begin) % sizeof(void*);
    // The caller looks at a word before and a few after.
    auto* last = reinterpret_cast<void**>(segment.end) - 4;
    for (auto* word = reinterpret_cast<void**>(first) + 1; word < last; ++word) {
      if (*word == target) found.push_back(word);
    }
  }
  return found;
}

}  // namespace

Result<void**> FindVirtualTable(const hooks::Library& library, std::string_view mangled_type_name) {
  const std::vector<Segment> segments = LoadedSegments(library);
  const auto is_code = [&](const void* pointer) {
    return std::any_of(segments.begin(), segments.end(), [&](const Segment& segment) {
      return (segment.flags & PF_X) != 0 && segment.Holds(pointer);
    });
  };
  const std::string name = std::string(mangled_type_name) + '\0';
  std::vector<void**> tables;
  for (const Segment& segment : segments) {
    if ((segment.flags & PF_R) == 0) continue;
    const void* text = memmem(segment.begin, static_cast<std::size_t>(segment.end - segment.begin),
                              name.data(), name.size());
    if (text == nullptr) continue;
    // A type_info is {its own table, name}. A virtual table is {0, type_info, functions...}.
    for (void** name_field : FindPointersTo(text, segments)) {
      for (void** type_field : FindPointersTo(name_field - 1, segments)) {
        if (type_field[-1] == nullptr && std::all_of(type_field + 1, type_field + 4, is_code)) {
          tables.push_back(type_field + 1);
        }
      }
    }
  }
  if (tables.size() == 1) return tables.front();
  return Error{"the library has " + std::to_string(tables.size()) + " virtual tables for " +
               std::string(mangled_type_name)};
}

}  // namespace opline::ort
