#include "runtimes/onnxruntime/hook/load_hook.h"

#include <algorithm>
#include <utility>

#include "kit/hook/classes.h"
#include "kit/hook/wrap.h"
#include "runtimes/onnxruntime/hook/status.h"

namespace opline::onnxruntime {
namespace {

using hook::Word;
using Method = hook::Next<RuntimeStatus(Word, Word, Word, Word, Word, Word, Word, Word)>;

constexpr std::size_t kMostClasses = 256;
constexpr const char* kMakingKernels = "making kernels";

constinit thread_local SessionLoad* g_load = nullptr;

}  // namespace

struct LoadSteps {
  class Step {
   public:
    // `before` is what the runtime does between such steps.
    Step(std::uint32_t kind, std::string name, const char* before)
        : kind_(kind), name_(std::move(name)) {
      hook::LoadTimer& timer = g_load->timer_;
      timer.is_empty() ? timer.Charge(OPLINE_LOAD_READING)
                       : timer.Charge(OPLINE_LOAD_OTHER, before);
      g_load->is_in_step_ = true;
    }
    Step(const Step&) = delete;
    ~Step() {
      g_load->timer_.Charge(kind_, name_);
      g_load->is_in_step_ = false;
    }

   private:
    std::uint32_t kind_;
    std::string name_;
  };

  static bool AreTimed() { return g_load != nullptr && !g_load->is_in_step_; }

  static RuntimeStatus Optimize(Method next, Word pass, Word a, Word b, Word c, Word d, Word e,
                                Word f, Word g) {
    if (!AreTimed()) return next(pass, a, b, c, d, e, f, g);
    const Step step(OPLINE_LOAD_OPTIMIZING, std::string(hook::Unqualified(hook::ClassOf(pass))),
                    "resolving and partitioning");
    return next(pass, a, b, c, d, e, f, g);
  }

  static RuntimeStatus Pack(Method next, Word kernel, Word a, Word b, Word c, Word d, Word e,
                            Word f, Word g) {
    if (!AreTimed()) return next(kernel, a, b, c, d, e, f, g);
    const Step step(OPLINE_LOAD_PACKING, "", kMakingKernels);
    return next(kernel, a, b, c, d, e, f, g);
  }
};

namespace {

// A pass has two destructors, ShouldOnlyApplyOnce, which most inherit, and ApplyImpl.
void AddPasses(const hook::VirtualTables& tables, Patches& patches) {
  constexpr int kApplySlot = 3;
  const Result<void**> folding = tables.Find("N11onnxruntime15ConstantFoldingE"),
                       rules = tables.Find("N11onnxruntime25RuleBasedGraphTransformerE");
  if (!folding || !rules || (*folding)[kApplySlot - 1] != (*rules)[kApplySlot - 1] ||
      (*folding)[kApplySlot] == (*rules)[kApplySlot] || tables.CountSlots(*rules) != kApplySlot + 1)
    return;
  for (void** table : tables.DerivedFrom("N11onnxruntime16GraphTransformerE"))
    AddPatch(patches, &table[kApplySlot],
             hook::Wrap<LoadSteps::Optimize, kMostClasses>(table[kApplySlot]));
}

// PrePack is the first function after Compute that the matmuls have of their own, and Erf has not.
void AddPackers(const hook::VirtualTables& tables, Patches& patches) {
  constexpr int kComputeSlot = 2;
  const Result<void**> plain = tables.Find("N11onnxruntime3ErfIfEE");
  const auto first_own_slot = [&](std::string_view name) {
    const Result<void**> table = tables.Find(name);
    for (int slot = kComputeSlot + 1; plain && table && slot < tables.CountSlots(*plain); ++slot) {
      if ((*table)[slot] != (*plain)[slot]) return slot;
    }
    return 0;
  };
  const int slot = first_own_slot("N11onnxruntime4GemmIfEE");
  if (slot == 0 || slot != first_own_slot("N11onnxruntime6MatMulIfEE")) return;
  for (void** table : tables.DerivedFrom("N11onnxruntime8OpKernelE")) {
    if (table[slot] != (*plain)[slot])
      AddPatch(patches, &table[slot], hook::Wrap<LoadSteps::Pack, kMostClasses>(table[slot]));
  }
}

}  // namespace

SessionLoad::SessionLoad() { g_load = this; }

SessionLoad::~SessionLoad() {
  if (g_load == this) g_load = nullptr;
}

const hook::LoadTimer& SessionLoad::Finish() {
  timer_.Charge(OPLINE_LOAD_OTHER, timer_.is_empty() ? "" : kMakingKernels);
  g_load = nullptr;
  return timer_;
}

Patches PatchesForLoading(const hook::VirtualTables& tables) {
  Patches patches;
  AddPasses(tables, patches);
  AddPackers(tables, patches);
  return patches;
}

}  // namespace opline::onnxruntime
