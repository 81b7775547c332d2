#include "kit/hook/symbols.h"

#include <opline/opline.h>

#include <algorithm>

#include "base/strings.h"
#include "kit/hook/classes.h"

namespace opline::hook {

const Library::Symbol* Symbols::Find(std::string_view name) const {
  return RemoveSuffix(name, "*") ? library_.FindSymbolBeginning(name)
                                 : library_.FindSymbol(std::string(name).c_str());
}

void* Symbols::Try(std::string_view name) const {
  const Library::Symbol* symbol = Find(name);
  return symbol != nullptr ? library_.AddressOf(symbol->st_value) : nullptr;
}

void* Symbols::Need(std::string_view name) {
  void* address = Try(name);
  if (address == nullptr) Note("it has no ", name);
  return address;
}

void Symbols::NeedRedirectable(std::string_view name) {
  const Library::Symbol* symbol = Find(name);
  if (symbol == nullptr) return Note("it has no ", name);
  bool is_imported = false;
  library_.ForEachImport([&](void** /*slot*/, const char* imported) {
    is_imported = is_imported || imported == library_.NameOf(*symbol);
  });
  if (!is_imported) Note("it calls ", name, " directly, as when linked with -Bsymbolic");
}

std::optional<std::size_t> Symbols::TrySlot(std::string_view table,
                                            std::string_view function) const {
  const Library::Symbol* symbol = Find(table);
  void* address = Try(function);
  if (symbol == nullptr || address == nullptr) return std::nullopt;
  // The functions follow an offset and the type's description.
  constexpr std::ptrdiff_t kFirstFunction = 2;
  const std::span<void*> words = library_.WordsOf(*symbol);
  const auto found = std::find(words.begin(), words.end(), address);
  if (found == words.end() || found - words.begin() < kFirstFunction) return std::nullopt;
  return found - words.begin() - kFirstFunction;
}

std::size_t Symbols::NeedSlot(std::string_view table, std::string_view function) {
  const std::optional<std::size_t> slot = TrySlot(table, function);
  if (!slot) Note("it has no virtual function ", function);
  return slot.value_or(0);
}

void Symbols::Note(std::string_view before, std::string_view name, std::string_view after) {
  if (!problem_.empty()) return;
  // A prefix ends where the parameters begin, so any will do to make it readable.
  const bool is_prefix = RemoveSuffix(name, "*");
  const std::string whole = std::string(name) + (is_prefix && name.starts_with("_Z") ? "v" : "");
  problem_.append(before).append(Demangle(whole)).append(after);
}

void WarnOfUnknownVersion(std::uint32_t model, std::string_view runtime, std::string_view version,
                          std::string_view problem, std::string_view loss) {
  std::string message = "opline does not know the layout of ";
  message.append(runtime).append(" ").append(version.empty() ? "of unknown version" : version);
  message.append(" (").append(problem).append("), so ").append(loss);
  opline_warn(model, message.c_str());
}

}  // namespace opline::hook
