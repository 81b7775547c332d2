#include "runtimes/onnxruntime/hook/dispatch_hook.h"

#include <opline/opline.hpp>

#include "kit/hook/lock.h"
#include "kit/hook/stray_steps.h"
#include "kit/hook/virtual_table.h"
#include "kit/hook/wrap.h"
#include "runtimes/onnxruntime/hook/allocator_hook.h"
#include "runtimes/onnxruntime/hook/describe.h"
#include "runtimes/onnxruntime/hook/load_hook.h"
#include "runtimes/onnxruntime/hook/parallel_runs.h"
#include "runtimes/onnxruntime/hook/pool_hook.h"
#include "runtimes/onnxruntime/hook/status.h"

#include <algorithm>

namespace opline::onnxruntime {
namespace {

using hook::Word;

constexpr std::string_view kStepTypeName = "N11onnxruntime16LaunchKernelStepE";
constexpr int kExecuteSlot = 2;  // After the two destructors.

// Execute takes five arguments today. Passing on a few more is harmless, and survives additions.
using Execute = hook::Next<RuntimeStatus(Address, Address, Word, Word, Word, Word, Word, Word)>;

constinit thread_local Watch* g_watch = nullptr;

}  // namespace

struct Dispatch {
  [[gnu::noinline]] static void FillIn(const Watch& watch, StepTable::Entry& entry,
                                       Address context) {
    if (hook::HoldsALock()) return;
    const SessionSteps::Identity known = watch.session_.Identify({entry.step, context});
    entry.id = known.id;
    entry.chained = known.is_chained ? 1 : 0;
  }

  [[gnu::noinline]] static void BeginChain(opline_id step) { opline_step_begin(step); }

  [[gnu::noinline]] static void EndChain(Watch& watch) {
    if (watch.left_open_ != 0) opline_step_end(std::exchange(watch.left_open_, 0));
  }

  // Every step pays for this, so all that is rare is kept out of line.
  class Timed {
   public:
    [[gnu::always_inline]] Timed(Watch& watch, Execution execution) : watch_(watch) {
      StepTable::Entry& entry = watch.steps_.Visit(execution.step);
      if (entry.id == 0) [[unlikely]] {
        FillIn(watch, entry, execution.context);
      }
      id_ = entry.id;
      chained_ = entry.chained != 0;
      if (std::exchange(watch.left_open_, 0) != 0) [[likely]] {
        opline_step_next(id_);
      } else {
        BeginChain(id_);
      }
    }
    Timed(const Timed&) = delete;
    opline_id id() const { return id_; }
    [[gnu::always_inline]] ~Timed() {
      // Only a step that failed leaves a chain inside this one unfinished.
      if (watch_.left_open_ != 0) [[unlikely]] {
        EndChain(watch_);
      }
      watch_.left_open_ = id_;
      if (!chained_) EndChain(watch_);
    }

   private:
    Watch& watch_;
    opline_id id_;
    bool chained_;
  };

  // The shapes are read outside the step's time, so it cannot be chained.
  class Observed {
   public:
    Observed(Watch& watch, Execution execution) : watch_(watch), execution_(execution) {
      if (watch.reads_shapes_)
        watch.session_.ReadArguments(watch.reading_.get(), execution, std::nullopt);
      if (watch.session_.model() != 0) timed_.emplace(watch, execution);
      if (timed_ && watch.ledger_) watch.ledger_->BeginStep(timed_->id());
      if (watch.reads_shapes_) begin_ = MonotonicNow();
    }
    Observed(const Observed&) = delete;
    ~Observed() {
      timed_.reset();
      if (watch_.ledger_) watch_.ledger_->EndStep();
      if (!watch_.reads_shapes_) return;
      EndChain(watch_);
      watch_.session_.ReadArguments(watch_.reading_.get(), execution_, MonotonicNow() - begin_,
                                    watch_.ledger_.get());
    }

   private:
    Watch& watch_;
    Execution execution_;
    std::optional<Timed> timed_;
    Nanos begin_{};
  };

  [[gnu::noinline]] static RuntimeStatus Slowly(Execute execute, Address step, Address context,
                                                Word b, Word c, Word d, Word e, Word f, Word g) {
    if (hook::HoldsALock()) return execute(step, context, b, c, d, e, f, g);
    const Execution execution{step, context};
    SessionSteps* session =
        g_watch != nullptr ? &g_watch->session_ : SessionSteps::OwnerOf(execution);
    if (session == nullptr) {
      hook::WarnOfStrayStep(
          "ONNX Runtime ran steps outside the sessions and calls that opline knows, and they are "
          "not recorded");
      return execute(step, context, b, c, d, e, f, g);
    }
    session->Identify(execution);
    std::optional<EnteredRunScope> in_callers_run;
    std::optional<Watch> for_this_step;
    if (g_watch == nullptr && session->on_other_thread) session->on_other_thread();
    if (g_watch == nullptr) {
      if (const opline_token run = ParallelRunOf(context)) in_callers_run.emplace(run);
      for_this_step.emplace(*session).reads_shapes_ = session->has_shared_reading();
      g_watch->ChoosePath();
    }
    g_watch->BeginPendingRun();
    const Observed observed(*g_watch, execution);
    return execute(step, context, b, c, d, e, f, g);
  }

  [[gnu::always_inline]] static RuntimeStatus Time(Execute execute, Address step, Address context,
                                                   Word b, Word c, Word d, Word e, Word f, Word g) {
    Watch* watch = g_watch;
    if (watch == nullptr || !watch->is_plain_) [[unlikely]] {
      return Slowly(execute, step, context, b, c, d, e, f, g);
    }
    const Timed timed(*watch, {step, context});
    return execute(step, context, b, c, d, e, f, g);
  }
};

Watch::Watch(SessionSteps& session)
    : steps_(session.TakeTable()), session_(session), outer_(std::exchange(g_watch, this)) {
  ChoosePath();
}

Watch::~Watch() {
  Dispatch::EndChain(*this);
  g_watch = outer_;
  if (reading_) session_.EndReading(std::move(reading_));
  session_.ReturnTable(std::move(steps_));
}

void Watch::BeginRun(std::uint32_t flags, ShapeUse use, bool steps_run_here) {
  const bool would_read = use >= ShapeUse::kForRun;
  if (would_read) reading_ = session_.BeginReading(!steps_run_here);
  reads_shapes_ = reading_ != nullptr;
  use_ = reads_shapes_ == would_read ? use : ShapeUse::kNone;
  pending_flags_ = flags;
  if (session_.has_run() || !steps_run_here) BeginPendingRun();
  ChoosePath();
}

void Watch::BeginPendingRun() {
  if (!pending_flags_) return;
  const std::uint32_t flags = *std::exchange(pending_flags_, std::nullopt);
  ChoosePath();
  if (session_.model() != 0) opline_run_begin(session_.model(), 0, flags);
}

void Watch::EndRun(bool succeeded, const hook::GivenInputs& inputs) {
  BeginPendingRun();
  Dispatch::EndChain(*this);
  inputs.Record();
  const bool has_read = std::exchange(reads_shapes_, false) && succeeded;
  (succeeded ? opline_run_end : opline_run_fail)(session_.model());
  if (has_read) DescribeShapes(session_, *reading_, use_, inputs);
  if (succeeded && use_ == ShapeUse::kAsBefore) session_.patterns().RecordAgain(inputs.Hash());
  // Another provider has allocators of its own.
  if (const auto ledger = std::move(ledger_); ledger && succeeded && session_.runs_only_on_cpu())
    ledger->Describe(session_.model());
}

bool Watch::IsTiming() { return g_watch != nullptr && g_watch->session_.model() != 0; }

hook::MemoryLedger* Watch::Ledger() {
  return g_watch != nullptr ? g_watch->ledger_.get() : nullptr;
}

Result<DispatchHook> DispatchHook::Find(const void* address) {
  const std::optional<hook::Library> library = hook::Library::At(address);
  if (!library) return Error{"the library is not loaded"};
  const hook::VirtualTables tables(*library);
  OPLINE_LET(table, tables.Find(kStepTypeName));
  DispatchHook found(*library);
  AddPatch(found.for_runs_, &table[kExecuteSlot],
           hook::Wrap<Dispatch::Time, hook::kUsualCopies, false>(table[kExecuteSlot]));
  if (found.for_runs_.empty()) return Error{"the process has too many copies of the library"};
  const Patches pool = PatchesForPool(tables), allocators = PatchesForAllocators(tables);
  found.sees_workers_ = !pool.empty();
  for (const Patches* more : {&pool, &allocators})
    found.for_runs_.insert(found.for_runs_.end(), more->begin(), more->end());
  found.for_loading_ = PatchesForLoading(tables);
  return found;
}

bool DispatchHook::Apply(const Patches& patches, bool on) const {
  return std::ranges::all_of(patches, [&](const Patch& patch) {
    void* function = on ? patch.wrapper : patch.original;
    return __atomic_load_n(patch.slot, __ATOMIC_RELAXED) == function ||
           library_.Write(patch.slot, function);
  });
}

Status DispatchHook::Set(bool on) const {
  return Apply(for_runs_, on) ? Status() : Error{"the virtual table cannot be changed"};
}

}  // namespace opline::onnxruntime
