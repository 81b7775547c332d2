#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// The preloaded library has this too, so it allocates nothing and needs no C++ runtime.
namespace opline::hook {

// A program or shared library, as the loader has mapped it.
class Library {
 public:
  using Symbol = ElfW(Sym);

  explicit Library(const dl_phdr_info& info);
  static std::optional<Library> At(const void* address);

  // Empty for the program.
  const char* path() const { return path_; }
  std::span<const ElfW(Phdr)> segments() const { return segments_; }
  char* AddressOf(ElfW(Addr) offset) const;
  bool Holds(const void* address) const;

  // Null unless it defines and exports the symbol.
  const Symbol* FindSymbol(const char* name) const;
  void* Find(const char* name) const;
  const Symbol* FindSymbolBeginning(std::string_view prefix) const;
  // The content of a table that it defines.
  std::span<void*> WordsOf(const Symbol& symbol) const;
  // Every symbol that it may define. A name appears once for each of its versions.
  std::span<const Symbol> exports() const;
  const char* NameOf(const Symbol& symbol) const { return names_ + symbol.st_name; }

  // Calls `visit(slot, name)` for each address that the loader fills in from a symbol.
  template <typename Visit>
  void ForEachImport(Visit visit) const {
    for (const std::span<const ElfW(Rela)> table : {data_relocations_, call_relocations_}) {
      for (const ElfW(Rela) & relocation : table) {
        if (!IsImport(relocation)) continue;
        visit(reinterpret_cast<void**>(AddressOf(relocation.r_offset)),
              NameOf(symbols_[ELF64_R_SYM(relocation.r_info)]));
      }
    }
  }

  // Writes a word even where the loader has made it read-only, and leaves its page as it was.
  bool Write(const void* address, const void* value) const;

 private:
  static bool IsImport(const ElfW(Rela) & relocation);

  const char* path_;
  ElfW(Addr) base_;
  std::span<const ElfW(Phdr)> segments_;
  const Symbol* symbols_ = nullptr;
  const char* names_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* old_hash_ = nullptr;
  std::span<const ElfW(Rela)> data_relocations_;
  std::span<const ElfW(Rela)> call_relocations_;
};

// The loader holds a lock meanwhile, so `visit` must not load anything.
template <typename Visit>
void ForEachLoaded(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* context) {
        (*static_cast<Visit*>(context))(*info);
        return 0;
      },
      &visit);
}

// Visits the libraries that have been loaded since it last did. After an unload it visits them all,
// as it can no longer tell which are new.
class NewLibraries {
 public:
  template <typename Visit>
  void ForEach(Visit visit) {
    std::size_t position = 0;
    ForEachLoaded([&](const dl_phdr_info& info) {
      if (info.dlpi_subs != unloads_) seen_ = 0;
      unloads_ = info.dlpi_subs;
      if (position++ >= seen_) visit(Library(info));
    });
    seen_ = position;
  }

 private:
  std::size_t seen_ = 0;
  unsigned long long unloads_ = 0;
};

}  // namespace opline::hook
