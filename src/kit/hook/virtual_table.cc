#include "kit/hook/virtual_table.h"

#include <algorithm>
#include <string>

#include "base/strings.h"
#include "kit/hook/classes.h"

namespace opline::hook {
namespace {

// A virtual table is {0, type_info, functions...}, and a type_info is {its own table, name, ...}.
void* const* TypeOfTable(void* const* table) { return static_cast<void* const*>(table[-1]); }

// Null if it has none.
void* const* FirstBaseOf(void* const* type) {
  const std::string_view kind = VirtualTables::NameOf(VirtualTableOf(type));
  if (Contains(kind, "__si_class_type_info")) return static_cast<void* const*>(type[2]);
  constexpr int kFlagBits = 8;  // Its offset lies above them.
  if (Contains(kind, "__vmi_class_type_info") &&
      reinterpret_cast<std::intptr_t>(type[4]) >> kFlagBits == 0)
    return static_cast<void* const*>(type[3]);
  return nullptr;
}

}  // namespace

// The search starts from the tables, which the loader has touched already. A search for the name
// would bring the library's whole file into the host's memory.
VirtualTables::VirtualTables(const Library& library) : library_(library) {
  constexpr std::size_t kWordsLookedAt = 5;
  for (const ElfW(Phdr) & segment : library.segments()) {
    // Pointers are filled in by the loader, so they lie only in segments that start out writable.
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    char* begin = library.AddressOf(segment.p_vaddr);
    auto* words = reinterpret_cast<void**>(begin + -segment.p_vaddr % sizeof(void*));
    for (; reinterpret_cast<char*>(words + kWordsLookedAt) <= begin + segment.p_filesz; ++words) {
      if (words[0] == nullptr && words[1] != nullptr && LiesIn(PF_W, words[1], 2 * sizeof(void*)) &&
          std::all_of(words + 2, words + kWordsLookedAt, [&](void* one) { return IsCode(one); }))
        tables_.push_back(words + 2);
    }
  }
}

bool VirtualTables::LiesIn(ElfW(Word) flag, const void* address, std::size_t size) const {
  const auto offset =
      reinterpret_cast<ElfW(Addr)>(address) - reinterpret_cast<ElfW(Addr)>(library_.AddressOf(0));
  return std::ranges::any_of(library_.segments(), [&](const ElfW(Phdr) & one) {
    return one.p_type == PT_LOAD && (one.p_flags & flag) != 0 && one.p_filesz >= size &&
           offset - one.p_vaddr <= one.p_filesz - size;
  });
}

const char* VirtualTables::NameOf(void* const* table) {
  return static_cast<const char*>(TypeOfTable(table)[1]);
}

int VirtualTables::CountSlots(void* const* table) const {
  int count = 0;
  while (LiesIn(PF_W, table + count, sizeof(void*)) && IsCode(table[count])) ++count;
  return count;
}

bool VirtualTables::IsNamed(void* const* type, std::string_view name) const {
  const bool is_prefix = RemoveSuffix(name, "*");
  const auto* text = static_cast<const char*>(type[1]);
  return LiesIn(PF_R, text, name.size() + 1) && std::string_view(text, name.size()) == name &&
         (is_prefix || text[name.size()] == '\0');
}

// What looks like a table need not be one, so only what has a class's name is followed.
bool VirtualTables::Derives(void* const* type, std::string_view base) const {
  const std::string same_namespace =
      std::string(base.substr(0, base.find_first_of("0123456789", 3))) + "*";
  while (type != nullptr && LiesIn(PF_W, type, 2 * sizeof(void*)) &&
         IsNamed(type, same_namespace)) {
    type = FirstBaseOf(type);
    if (type != nullptr && IsNamed(type, base)) return true;
  }
  return false;
}

Result<void**> VirtualTables::Find(std::string_view name) const {
  const auto is_named = [&](void** table) { return IsNamed(TypeOfTable(table), name); };
  const auto count = std::ranges::count_if(tables_, is_named);
  if (count == 1) return *std::ranges::find_if(tables_, is_named);
  return Error{"the library has " + std::to_string(count) + " virtual tables for " +
               std::string(name)};
}

std::vector<void**> VirtualTables::DerivedFrom(std::string_view base) const {
  std::vector<void**> found;
  std::ranges::copy_if(tables_, std::back_inserter(found),
                       [&](void** table) { return Derives(TypeOfTable(table), base); });
  return found;
}

}  // namespace opline::hook
