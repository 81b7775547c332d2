#include "kit/hook/wrap.h"

#include <algorithm>

#include "kit/hook/library.h"

namespace opline::hook {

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
