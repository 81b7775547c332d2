#pragma once

#include <cstdlib>
#include <cstring>
#include <string_view>

// What `opline record` and the hooks in a recorded process agree on.
namespace opline::hook {

// These are in libexec/opline. A hook's name goes between the two parts of its module's file.
inline constexpr const char* kPreloadFile = "libopline-preload.so";
inline constexpr const char* kModulePrefix = "libopline-hook-";
inline constexpr const char* kModuleSuffix = ".so";

// The names of the hooks to use, with commas between. If it is not set, every hook is on.
inline constexpr const char* kHooksVariable = "OPLINE_HOOKS";

inline bool IsEnabled(std::string_view name) {
  const char* chosen = std::getenv(kHooksVariable);
  if (chosen == nullptr) return true;
  // The preloaded library calls this too, so it must not allocate or throw.
  for (const char* word = chosen;; ++word) {
    const std::size_t size = std::strcspn(word, ",");
    if (std::string_view(word, size) == name) return true;
    word += size;
    if (*word == '\0') return false;
  }
}

}  // namespace opline::hook
