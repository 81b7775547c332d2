#include "runtimes/pytorch/hook/allocator.h"

#include "kit/hook/redirect.h"
#include "runtimes/pytorch/hook/recorder.h"

namespace opline::pytorch {
namespace {

hook::MemoryLedger* LedgerOfThisThread() {
  const Recorder* recorder = g_thread.recorder;
  return recorder != nullptr ? recorder->ledger() : nullptr;
}

void* AllocateOnCpu(hook::Next<void*(std::size_t)> next, std::size_t bytes) {
  void* block = next(bytes);
  if (hook::MemoryLedger* ledger = LedgerOfThisThread()) ledger->Allocate(block, bytes);
  return block;
}

void FreeOnCpu(hook::Next<void(void*)> next, void* block) {
  if (hook::MemoryLedger* ledger = LedgerOfThisThread()) ledger->Release(block);
  next(block);
}

}  // namespace

void AttachToAllocator(const hook::Library& library) {
  constexpr const char *kAllocate = "_ZN3c109alloc_cpuEm", *kFree = "_ZN3c108free_cpuEPv";
  if (!hook::OffersUnhooked(library, kAllocate) || !hook::OffersUnhooked(library, kFree)) return;
  hook::Redirects redirects(library);
  redirects.Add<AllocateOnCpu, 1>(kAllocate);
  redirects.Add<FreeOnCpu, 1>(kFree);
}

}  // namespace opline::pytorch
