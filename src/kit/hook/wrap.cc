#include "kit/hook/wrap.h"

#include <unwind.h>

#include <algorithm>

#include "kit/hook/library.h"

namespace opline::hook {
namespace {

// The host's exceptions pass through our wrappers, whose clean-ups use our own copy of the
// unwinder. That sets up its tables only when it is first used from our side.
[[gnu::constructor]] void PrepareUnwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

}  // namespace

std::optional<std::size_t> Claim(std::span<Original> originals, void* function, void* helper) {
  for (std::size_t i = 0; i < originals.size(); ++i) {
    void* held = nullptr;
    if (!originals[i].function.compare_exchange_strong(held, function) && held != function)
      continue;
    originals[i].helper = helper;
    return i;
  }
  const auto unloaded = std::find_if(originals.begin(), originals.end(), [](const Original& one) {
    return !Library::At(one.function);
  });
  if (unloaded == originals.end()) return std::nullopt;
  unloaded->function = function;
  unloaded->helper = helper;
  return unloaded - originals.begin();
}

}  // namespace opline::hook
