#include "hooks/onnxruntime/heap_plugs.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace opline::ort {
namespace {

constexpr std::size_t kBlockBytes = 32;  // The smallest that glibc makes.
constexpr std::size_t kMostBytesPerStep = 1024;
constexpr std::size_t kMostSteps = 16'384;
// malloc uses the smallest holes first, so this many blocks side by side show that none is left.
constexpr std::size_t kBlocksInOpenSpace = 128;
// Asking for this much makes malloc merge what was freed lately, and sort it by size.
constexpr std::size_t kLargeBytes = 32 << 10;

bool AreSideBySide(const void* a, const void* b) {
  const auto x = reinterpret_cast<std::uintptr_t>(a), y = reinterpret_cast<std::uintptr_t>(b);
  return std::max(x, y) - std::min(x, y) <= 2 * kBlockBytes;
}

}  // namespace

struct HeapPlugs::Plug {
  Plug* previous;
};

HeapPlugs::~HeapPlugs() {
  while (last_ != nullptr) FreeLast();
}

void HeapPlugs::FreeLast() { std::free(std::exchange(last_, last_->previous)); }

std::size_t HeapPlugs::Fill(std::size_t steps) {
  const std::size_t most = std::min(steps, kMostSteps) * kMostBytesPerStep / kBlockBytes;
  void* volatile large = std::malloc(kLargeBytes);
  std::size_t taken = 0, side_by_side = 0;
  for (; taken < most && side_by_side < kBlocksInOpenSpace; ++taken) {
    auto* plug = static_cast<Plug*>(std::malloc(sizeof(Plug)));
    if (plug == nullptr) break;
    side_by_side = AreSideBySide(plug, last_) ? side_by_side + 1 : 1;
    plug->previous = std::exchange(last_, plug);
  }
  if (side_by_side == kBlocksInOpenSpace) {
    for (; side_by_side > 0; --side_by_side, --taken) FreeLast();
  }
  std::free(large);
  return taken * kBlockBytes;
}

}  // namespace opline::ort
