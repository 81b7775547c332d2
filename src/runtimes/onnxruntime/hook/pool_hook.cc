#include "runtimes/onnxruntime/hook/pool_hook.h"

#include <cstring>
#include <functional>

#include "kit/hook/classes.h"
#include "kit/hook/pools/handout.h"
#include "kit/hook/pools/job.h"
#include "kit/hook/wrap.h"
#include "runtimes/onnxruntime/hook/dispatch_hook.h"

namespace opline::onnxruntime {
namespace {

// Newer versions have a second template argument.
constexpr std::string_view kPoolTypeName = "N11onnxruntime11concurrency15ThreadPoolTemplI*";
constexpr int kCountWorkersSlot = 3, kRunInSectionSlot = 9, kRunInParallelSlot = 10;

// It is passed by value, and so by address.
using Loop = std::function<void(unsigned part)>;

// Whether the function only returns an int that its object holds.
bool IsGetter(const void* function) {
#if defined(__aarch64__)
  constexpr std::uint32_t kLandingPad = 0xD503245F, kLoadFromThis = 0xB9400000,
                          kAnyOffset = 0x003FFC00, kReturn = 0xD65F03C0;
  const auto* code = static_cast<const std::uint32_t*>(function);
  if (*code == kLandingPad) ++code;
  return (code[0] & ~kAnyOffset) == kLoadFromThis && code[1] == kReturn;
#else
  constexpr std::string_view kLandingPad = "\xF3\x0F\x1E\xFA", kLoadNear = "\x8B\x47",
                             kLoadFar = "\x8B\x87";
  constexpr char kReturn = '\xC3';
  std::string_view code(static_cast<const char*>(function), 11);
  if (code.starts_with(kLandingPad)) code.remove_prefix(kLandingPad.size());
  return (code.starts_with(kLoadNear) && code[3] == kReturn) ||
         (code.starts_with(kLoadFar) && code[6] == kReturn);
#endif
}

// A part that no worker takes up in time is withdrawn, and the others do its share.
void RunAsJob(void* pool, const Loop* loop, const auto& run) {
  if (!Watch::IsTiming() || !hook::Job::ShouldRecord()) return run(loop);
  static const opline_id kPool = opline_name("ONNX Runtime"), kName = opline_name("parallel loop");
  hook::Job job(kPool, kName, hook::CallVirtual<int>(pool, kCountWorkersSlot) + 1);
  Loop timed = [&job, loop](unsigned part) {
    const hook::Handout::Share share(&job);
    const hook::Job::Piece piece(job);
    (*loop)(part);
  };
  const hook::Handout handout(&job);
  run(&timed);
}

void RunInParallel(hook::Next<void(void*, const Loop*, hook::Word, hook::Word)> next, void* pool,
                   const Loop* loop, hook::Word parts, hook::Word block) {
  RunAsJob(pool, loop, [&](const Loop* given) { next(pool, given, parts, block); });
}

void RunInSection(hook::Next<void(void*, hook::Word, const Loop*, hook::Word, hook::Word)> next,
                  void* pool, hook::Word section, const Loop* loop, hook::Word parts,
                  hook::Word block) {
  RunAsJob(pool, loop, [&](const Loop* given) { next(pool, section, given, parts, block); });
}

}  // namespace

Patches PatchesForPool(const hook::VirtualTables& tables) {
  // Two for its profiler follow, and in newer versions two for spinning.
  constexpr int kOlderSlots = kRunInParallelSlot + 3, kNewerSlots = kOlderSlots + 2;
  const Result<void**> found = tables.Find(kPoolTypeName);
  if (!found || !IsGetter((*found)[kCountWorkersSlot])) return {};
  void** table = *found;
  // With a function more or less, the two could be anywhere.
  if (const int slots = tables.CountSlots(table); slots != kOlderSlots && slots != kNewerSlots)
    return {};
  Patches patches;
  AddPatch(patches, &table[kRunInSectionSlot], hook::Wrap<RunInSection>(table[kRunInSectionSlot]));
  AddPatch(patches, &table[kRunInParallelSlot],
           hook::Wrap<RunInParallel>(table[kRunInParallelSlot]));
  return patches;
}

}  // namespace opline::onnxruntime
