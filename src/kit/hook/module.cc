// The entry point of every hook's module.
#include "kit/hook/module.h"

#include <vector>

#include "kit/hook/pools/code_names.h"

namespace opline::hook {
namespace {

void AttachToNewLibraries() {
  static constinit NewLibraries libraries;
  std::vector<Library> found;
  libraries.ForEach([&](const Library& library) { found.push_back(library); });
  for (const Library& library : found) {
    ForgetNamesIn(library);
    Attach(library);
  }
}

}  // namespace
}  // namespace opline::hook

// The preloaded library calls it, on one thread at a time.
extern "C" [[gnu::visibility("default")]] void opline_hook_attach() {
  opline::hook::AttachToNewLibraries();
}
