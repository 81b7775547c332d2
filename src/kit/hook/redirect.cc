#include "kit/hook/redirect.h"

#include <opline/opline.h>

#include <dlfcn.h>

#include <string>

#include "base/strings.h"

namespace opline::hook {
namespace {

// AddressSanitizer takes the slots of its own tables for the padding around a variable.
[[gnu::no_sanitize("address")]] void* ReadSlot(void* const* slot) { return *slot; }

}  // namespace

void Redirects::Add(std::string_view name, const MakeWrapper& make) {
  const bool is_prefix = RemoveSuffix(name, "*");
  for (const Library::Symbol& symbol : library_.exports()) {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::string_view found = library_.NameOf(symbol);
    void* function = library_.AddressOf(symbol.st_value);
    if (!(is_prefix ? found.starts_with(name) : found == name) || !library_.Holds(function))
      continue;
    void* wrapper = make(function);
    // A symbol's value counts from the library's base, and may wrap around.
    const auto value =
        reinterpret_cast<ElfW(Addr)>(wrapper) - reinterpret_cast<ElfW(Addr)>(library_.AddressOf(0));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is written as a word, not followed.
    if (wrapper != nullptr && library_.Write(&symbol.st_value, reinterpret_cast<void*>(value))) {
      wrappers_[function] = wrapper;
    } else {
      failed_ = true;
    }
  }
}

Redirects::~Redirects() {
  const auto redirect = [&](const Library& caller, void** slot) {
    const auto found = wrappers_.find(ReadSlot(slot));
    if (found != wrappers_.end() && !caller.Write(slot, found->second)) failed_ = true;
  };
  if (!wrappers_.empty()) {
    ForEachLoaded([&](const dl_phdr_info& info) {
      const Library caller(info);
      caller.ForEachImport([&](void** slot, const char* /*name*/) { redirect(caller, slot); });
      // These virtual tables name no symbols: the library's own if it was linked with
      // -Bsymbolic-functions, which is Ubuntu's default, and the copies that the program holds.
      if (*caller.path() != '\0' && caller.path() != library_.path()) return;
      for (const Library::Symbol& symbol : caller.exports()) {
        if (symbol.st_shndx == SHN_UNDEF ||
            !std::string_view(caller.NameOf(symbol)).starts_with("_ZTV"))
          continue;
        for (void*& slot : caller.WordsOf(symbol)) redirect(caller, &slot);
      }
    });
  }
  if (!failed_) return;
  opline_warn(0, ("some calls of '" + std::string(library_.path()) +
                  "' could not be hooked, and are not recorded")
                     .c_str());
}

std::vector<Library> LoadedLibraries() {
  std::vector<Library> libraries;
  ForEachLoaded([&](const dl_phdr_info& info) { libraries.emplace_back(info); });
  return libraries;
}

bool OffersUnhooked(const Library& library, const char* name) {
  const void* function = library.Find(name);
  return function != nullptr && library.Holds(function);
}

void KeepLoaded(const void* address) {
  const std::optional<Library> library = Library::At(address);
  if (library && *library->path() != '\0')
    dlopen(library->path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace opline::hook
