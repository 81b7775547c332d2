#include "kit/hook/library.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace opline::hook {
namespace {

struct GnuHash {
  explicit GnuHash(const std::uint32_t* table)
      : first_symbol(table[1]),
        buckets(table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(std::uint32_t)), table[0]) {}

  // The lowest bit marks the last symbol of a bucket.
  std::uint32_t HashOf(std::uint32_t symbol) const {
    return buckets.data()[buckets.size() + symbol - first_symbol];
  }

  std::uint32_t first_symbol;
  std::span<const std::uint32_t> buckets;
};

}  // namespace

Library::Library(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  const auto dynamic = std::find_if(segments_.begin(), segments_.end(), [](const ElfW(Phdr) & one) {
    return one.p_type == PT_DYNAMIC;
  });
  if (dynamic == segments_.end()) return;
  const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(AddressOf(dynamic->p_vaddr));
  const auto value = [&](ElfW(Sxword) tag) -> ElfW(Addr) {
    const ElfW(Dyn)* entry = entries;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  };
  // The loader has added the base to these, unless they are read-only.
  const auto pointer = [&](ElfW(Sxword) tag) -> const void* {
    const ElfW(Addr) address = value(tag);
    return address == 0 ? nullptr : AddressOf(address < base_ ? address : address - base_);
  };
  const auto relocations = [&](ElfW(Sxword) start, ElfW(Sxword) size) {
    return std::span(static_cast<const ElfW(Rela)*>(pointer(start)),
                     value(size) / sizeof(ElfW(Rela)));
  };
  symbols_ = static_cast<const Symbol*>(pointer(DT_SYMTAB));
  names_ = static_cast<const char*>(pointer(DT_STRTAB));
  gnu_hash_ = static_cast<const std::uint32_t*>(pointer(DT_GNU_HASH));
  old_hash_ = static_cast<const std::uint32_t*>(pointer(DT_HASH));
  data_relocations_ = relocations(DT_RELA, DT_RELASZ);
  data_relocations_ =
      data_relocations_.subspan(std::min(value(DT_RELACOUNT), data_relocations_.size()));
  call_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
}

std::optional<Library> Library::At(const void* address) {
  std::optional<Library> found;
  ForEachLoaded([&](const dl_phdr_info& info) {
    if (found) return;
    if (const Library library(info); library.Holds(address)) found = library;
  });
  return found;
}

char* Library::AddressOf(ElfW(Addr) offset) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  return reinterpret_cast<char*>(base_ + offset);
}

bool Library::Holds(const void* address) const {
  const ElfW(Addr) offset = reinterpret_cast<ElfW(Addr)>(address) - base_;
  return std::any_of(segments_.begin(), segments_.end(), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
  });
}

const Library::Symbol* Library::FindSymbol(const char* name) const {
  const auto matches = [&](const Symbol& symbol) {
    return symbol.st_shndx != SHN_UNDEF && std::strcmp(NameOf(symbol), name) == 0;
  };
  if (gnu_hash_ == nullptr) {
    const auto all = exports();
    const auto found = std::find_if(all.begin(), all.end(), matches);
    return found == all.end() ? nullptr : &*found;
  }
  const GnuHash table(gnu_hash_);
  std::uint32_t hash = 5381;
  for (const char* c = name; *c != '\0'; ++c) hash = hash * 33 + static_cast<unsigned char>(*c);
  std::uint32_t index = table.buckets.empty() ? 0 : table.buckets[hash % table.buckets.size()];
  for (; index != 0; index = (table.HashOf(index) & 1) != 0 ? 0 : index + 1) {
    if ((table.HashOf(index) | 1) == (hash | 1) && matches(symbols_[index]))
      return &symbols_[index];
  }
  return nullptr;
}

void* Library::Find(const char* name) const {
  const Symbol* symbol = FindSymbol(name);
  return symbol != nullptr ? AddressOf(symbol->st_value) : nullptr;
}

const Library::Symbol* Library::FindSymbolBeginning(std::string_view prefix) const {
  for (const Symbol& symbol : exports()) {
    if (symbol.st_shndx != SHN_UNDEF &&
        std::strncmp(NameOf(symbol), prefix.data(), prefix.size()) == 0)
      return &symbol;
  }
  return nullptr;
}

std::span<void*> Library::WordsOf(const Symbol& symbol) const {
  return {reinterpret_cast<void**>(AddressOf(symbol.st_value)), symbol.st_size / sizeof(void*)};
}

std::span<const Library::Symbol> Library::exports() const {
  if (gnu_hash_ == nullptr) return {symbols_, old_hash_ != nullptr ? old_hash_[1] : 0};
  const GnuHash table(gnu_hash_);
  std::uint32_t last = 0;
  for (const std::uint32_t first : table.buckets) last = std::max(last, first);
  if (last == 0) return {};
  while ((table.HashOf(last) & 1) == 0) ++last;
  return {symbols_ + table.first_symbol, symbols_ + last + 1};
}

// The last kind is that of virtual tables.
bool Library::IsImport(const ElfW(Rela) & relocation) {
  if (relocation.r_addend != 0) return false;
  const auto type = ELF64_R_TYPE(relocation.r_info);
#if defined(__aarch64__)
  return type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_ABS64;
#else
  return type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT || type == R_X86_64_64;
#endif
}

bool Library::Write(const void* address, const void* value) const {
  const auto page_size = static_cast<ElfW(Addr)>(getpagesize());
  const ElfW(Addr) offset = reinterpret_cast<ElfW(Addr)>(address) - base_;
  ElfW(Word) flags = 0;
  bool sealed = false;
  for (const ElfW(Phdr) & segment : segments_) {
    if (offset - segment.p_vaddr >= segment.p_memsz) continue;
    if (segment.p_type == PT_LOAD) flags = segment.p_flags;
    // The loader protects only the whole pages of that range.
    if (segment.p_type == PT_GNU_RELRO)
      sealed = offset / page_size < (segment.p_vaddr + segment.p_memsz) / page_size;
  }
  const bool read_only = sealed || (flags & PF_W) == 0;
  const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
  char* page = AddressOf(offset - offset % page_size);
  if (flags == 0 || (read_only && mprotect(page, page_size, protection | PROT_WRITE) != 0))
    return false;
  __atomic_store_n(reinterpret_cast<const void**>(AddressOf(offset)), value, __ATOMIC_RELEASE);
  if (read_only) mprotect(page, page_size, protection);
  return true;
}

}  // namespace opline::hook
