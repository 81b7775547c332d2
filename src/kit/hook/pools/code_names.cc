#include "kit/hook/pools/code_names.h"

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "base/files.h"
#include "base/strings.h"
#include "kit/hook/classes.h"
#include "kit/hook/library.h"
#include "kit/hook/lock.h"

namespace opline::hook {
namespace {

struct Names : std::unordered_map<const void*, opline_id> {};

template <typename Describe>
opline_id Cached(const void* key, Describe describe) {
  if (const Shared<Names> names; names->contains(key)) return names->at(key);
  const int saved_errno = errno;
  const opline_id id = opline_name(describe().c_str());
  errno = saved_errno;
  return (*Shared<Names>())[key] = id;
}

// Empty if it does not lie within the file.
template <typename T>
std::span<const T> Items(std::string_view file, std::size_t offset, std::size_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset || offset % alignof(T) != 0) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
}

// The bodies of jobs are local functions, which only the file's own table names.
std::string FindFunction(std::string_view file, ElfW(Addr) offset) {
  const auto header = Items<ElfW(Ehdr)>(file, 0, sizeof(ElfW(Ehdr)));
  if (header.empty()) return "";
  const auto sections =
      Items<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));
  for (const ElfW(Shdr) & table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
        table.sh_link >= sections.size())
      continue;
    const auto names =
        Items<char>(file, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    for (const ElfW(Sym) & symbol : Items<ElfW(Sym)>(file, table.sh_offset, table.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || offset - symbol.st_value >= symbol.st_size ||
          symbol.st_name >= names.size())
        continue;
      return {&names[symbol.st_name],
              strnlen(&names[symbol.st_name], names.size() - symbol.st_name)};
    }
  }
  return "";
}

std::filesystem::path FileOf(const Library& library) {
  std::error_code ignored;
  return *library.path() != '\0' ? library.path()
                                 : std::filesystem::read_symlink("/proc/self/exe", ignored);
}

ElfW(Addr) OffsetIn(const Library& library, const void* address) {
  return reinterpret_cast<ElfW(Addr)>(address) - reinterpret_cast<ElfW(Addr)>(library.AddressOf(0));
}

// Empty if no function with a name holds the address.
std::string FunctionAt(const void* address) {
  const std::optional<Library> library = Library::At(address);
  const Result<Mapping> file = library ? MapFile(FileOf(*library)) : Error{};
  const std::string name = file ? FindFunction(file->bytes(), OffsetIn(*library, address)) : "";
  // A plain name such as "f" would be taken for that of a type.
  return name.starts_with("_Z") ? Demangle(name) : name;
}

std::string DescribeCode(const void* address) {
  if (std::string name = FunctionAt(address); !name.empty()) return name;
  const std::optional<Library> library = Library::At(address);
  if (!library) return "generated code";
  std::array<char, 24> place{};
  std::snprintf(place.data(), place.size(), "+%#lx", OffsetIn(*library, address));
  return FileOf(*library).filename().string() + place.data();
}

// Where the instruction before the return address leads, if it is a direct call.
const void* TargetOfCall(const void* return_address) {
  const auto* after = static_cast<const unsigned char*>(return_address);
  std::int32_t word = 0;
  std::memcpy(&word, after - sizeof(word), sizeof(word));
#if defined(__aarch64__)
  constexpr std::uint32_t kBranchWithLink = 0b100101;
  return static_cast<std::uint32_t>(word) >> 26 == kBranchWithLink ? after - 4 + (word << 6 >> 4)
                                                                   : nullptr;
#else
  constexpr unsigned char kCall = 0xE8;
  return after[-5] == kCall ? after + word : nullptr;
#endif
}

}  // namespace

opline_id NameOfCode(const void* address) {
  return Cached(address, [&] { return DescribeCode(address); });
}

opline_id NameOfOutlined(const void* body, const void* return_address) {
  return Cached(body, [&] {
    std::string own = FunctionAt(body);
    if (!own.empty() && !own.starts_with('.')) return own;
    // A call that leads to a named function, and not to us, came here by that function's tail call.
    std::string caller = FunctionAt(TargetOfCall(return_address));
    if (caller.empty()) caller = FunctionAt(return_address);
    if (caller.empty()) return DescribeCode(body);
    return caller + (own.empty() ? " at " + DescribeCode(body) : own);
  });
}

void ForgetNamesIn(const Library& library) {
  std::erase_if(*Shared<Names>(), [&](const auto& entry) { return library.Holds(entry.first); });
}

opline_id NameOfClass(const void* object) {
  void* const* table = VirtualTableOf(object);
  return Cached(table, [&] {
    const std::string name = ClassOf(object);
    return name.empty() ? DescribeCode(table[0]) : name;
  });
}

}  // namespace opline::hook
