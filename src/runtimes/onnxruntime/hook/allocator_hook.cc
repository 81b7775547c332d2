#include "runtimes/onnxruntime/hook/allocator_hook.h"

#include <algorithm>

#include "kit/hook/wrap.h"
#include "runtimes/onnxruntime/hook/dispatch_hook.h"

namespace opline::onnxruntime {
namespace {

constexpr int kAllocateSlot = 2;

// The arena grows through the CPU's allocator, and that is no tensor.
constinit thread_local bool g_is_allocating = false;

void* Allocate(hook::Next<void*(void*, std::size_t)> next, void* allocator, std::size_t bytes) {
  hook::MemoryLedger* ledger = Watch::Ledger();
  if (ledger == nullptr || std::exchange(g_is_allocating, true)) return next(allocator, bytes);
  void* block = next(allocator, bytes);
  g_is_allocating = false;
  ledger->Allocate(block, bytes);
  return block;
}

void Free(hook::Next<void(void*, void*)> next, void* allocator, void* block) {
  if (hook::MemoryLedger* ledger = Watch::Ledger()) ledger->Release(block);
  next(allocator, block);
}

}  // namespace

Patches PatchesForAllocators(const hook::VirtualTables& tables) {
  const Result<void**> arena = tables.Find("N11onnxruntime8BFCArenaE"),
                       plain = tables.Find("N11onnxruntime12CPUAllocatorE");
  if (!arena || !plain) return {};
  // Free has moved between versions. What comes before it, both classes inherit.
  const int slots = std::min(tables.CountSlots(*arena), tables.CountSlots(*plain));
  int free_slot = kAllocateSlot + 1;
  while (free_slot < slots && (*arena)[free_slot] == (*plain)[free_slot]) ++free_slot;
  if (free_slot != kAllocateSlot + 1 && free_slot != kAllocateSlot + 3) return {};
  Patches patches;
  for (void** table : {*arena, *plain}) {
    AddPatch(patches, &table[kAllocateSlot],
             hook::Wrap<Allocate, 2 * hook::kUsualCopies>(table[kAllocateSlot]));
    AddPatch(patches, &table[free_slot],
             hook::Wrap<Free, 2 * hook::kUsualCopies>(table[free_slot]));
  }
  return patches;
}

}  // namespace opline::onnxruntime
