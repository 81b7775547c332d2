// The entry point of every hook's module.
#include "kit/hook/module.h"

#include <unwind.h>

#include <vector>

#include "kit/hook/pools/code_names.h"

namespace opline::hook {
namespace {

// The host's exceptions pass through our wrappers, whose clean-ups use our own copy of the
// unwinder. That sets up its tables only when it is first used from our side.
[[gnu::constructor]] void PrepareUnwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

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
