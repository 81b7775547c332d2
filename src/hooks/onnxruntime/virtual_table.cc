#include "hooks/onnxruntime/virtual_table.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <vector>

#include "base/files.h"

namespace opline::ort {
namespace {

struct Segment {
  char* begin;
  char* end;
  ElfW(Word) type;
  ElfW(Word) flags;

  bool Holds(const void* address) const { return address >= begin && address < end; }
};

std::vector<Segment> SegmentsOfLibraryAt(const void* address) {
  struct Search {
    const void* address;
    std::vector<Segment> segments;
  } search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* context) {
        auto& [wanted, segments] = *static_cast<Search*>(context);
        for (int i = 0; i < library->dlpi_phnum; ++i) {
          const ElfW(Phdr)& header = library->dlpi_phdr[i];
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
          auto* begin = reinterpret_cast<char*>(library->dlpi_addr + header.p_vaddr);
          if (header.p_type != PT_LOAD && header.p_type != PT_GNU_RELRO) continue;
          segments.push_back({begin, begin + header.p_filesz, header.p_type, header.p_flags});
        }
        for (const Segment& segment : segments) {
          if (segment.Holds(wanted)) return 1;
        }
        segments.clear();
        return 0;
      },
      &search);
  return search.segments;
}

// Pointers are filled in by the loader, so they lie only in segments that start out writable.
std::vector<void**> FindPointersTo(const void* target, const std::vector<Segment>& segments) {
  std::vector<void**> found;
  for (const Segment& segment : segments) {
    if (segment.type != PT_LOAD || (segment.flags & PF_W) == 0) continue;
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

Result<void**> FindVirtualTable(const void* address, std::string_view mangled_type_name) {
  const std::vector<Segment> segments = SegmentsOfLibraryAt(address);
  const auto is_code = [&](const void* pointer) {
    return std::any_of(segments.begin(), segments.end(), [&](const Segment& segment) {
      return (segment.flags & PF_X) != 0 && segment.Holds(pointer);
    });
  };
  const std::string name = std::string(mangled_type_name) + '\0';
  std::vector<void**> tables;
  for (const Segment& segment : segments) {
    if (segment.type != PT_LOAD || (segment.flags & PF_R) == 0) continue;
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

TablePatcher::TablePatcher(void** slot) : slot_(slot) {
  const std::vector<Segment> segments = SegmentsOfLibraryAt(slot);
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  // The loader protects only the whole pages of that range.
  read_only_ = std::any_of(segments.begin(), segments.end(), [&](const Segment& segment) {
    return segment.type == PT_GNU_RELRO && segment.Holds(slot) &&
           reinterpret_cast<std::uintptr_t>(slot) / page <
               reinterpret_cast<std::uintptr_t>(segment.end) / page;
  });
}

Status TablePatcher::Set(void* function) const {
  if (__atomic_load_n(slot_, __ATOMIC_RELAXED) == function) return {};
  const auto size = static_cast<std::size_t>(getpagesize());
  void* page = reinterpret_cast<char*>(slot_) - reinterpret_cast<std::uintptr_t>(slot_) % size;
  if (read_only_ && mprotect(page, size, PROT_READ | PROT_WRITE) != 0) {
    return Error{"the virtual table cannot be changed: " + ErrnoText(errno)};
  }
  __atomic_store_n(slot_, function, __ATOMIC_RELEASE);
  if (read_only_) mprotect(page, size, PROT_READ);
  return {};
}

}  // namespace opline::ort
