#include "hooks/onnxruntime/dispatch_hook.h"

#include <algorithm>
#include <unordered_map>

#include "hooks/loader/lock.h"
#include "hooks/loader/wrap.h"
#include "hooks/onnxruntime/step_object.h"
#include "hooks/onnxruntime/virtual_table.h"

namespace opline::ort {
namespace {

using hooks::Word;

constexpr std::string_view kStepTypeName = "N11onnxruntime16LaunchKernelStepE";
constexpr int kExecuteSlot = 2;  // After the two destructors.

// Like onnxruntime::Status, it cannot travel in a register, so it is built in the caller's place.
struct RuntimeStatus {
  RuntimeStatus(const RuntimeStatus&) = delete;
  ~RuntimeStatus() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
  void* state;
};

// Execute takes five arguments today. Passing on a few more is harmless, and survives additions.
using Execute = hooks::Next<RuntimeStatus(const void*, Word, Word, Word, Word, Word, Word, Word)>;

struct KnownStep {
  SessionSteps* session;
  opline_id id;
  bool chained;
};

struct AllSteps {
  std::unordered_map<const void*, KnownStep> known;
  SessionSteps* takes_new_steps = nullptr;
};
using Steps = hooks::Shared<AllSteps>;

constinit thread_local Watch* g_watch = nullptr;

}  // namespace

struct Dispatch {
  // Until the built-in profiler has told more, a step has just enough of a name for a crash report.
  static KnownStep& Learn(AllSteps& all, SessionSteps& session, const void* step) {
    KnownStep& known = all.known[step];
    if (known.session == &session) return known;
    const std::string name = NameOfStep(step);
    const opline_step_info info{.size = sizeof(info), .name = name.c_str()};
    session.steps_.push_back(step);
    return known = {&session, opline_add_step(session.model_, &info), false};
  }

  [[gnu::noinline]] static void FillIn(const Watch& watch, StepTable::Entry& entry) {
    const KnownStep known = Learn(*Steps(), watch.session_, entry.step);
    entry.id = known.id;
    entry.chained = known.chained ? 1 : 0;
  }

  [[gnu::noinline]] static void BeginChain(opline_id step) { opline_step_begin(step); }

  [[gnu::noinline]] static void EndChain(Watch& watch) {
    if (watch.left_open_ != 0) opline_step_end(std::exchange(watch.left_open_, 0));
  }

  // Every step pays for this, so all that is rare is kept out of line.
  class Timed {
   public:
    [[gnu::always_inline]] Timed(Watch& watch, const void* step) : watch_(watch) {
      StepTable::Entry& entry = watch.steps_.Visit(step);
      if (entry.id == 0) [[unlikely]] {
        FillIn(watch, entry);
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

  struct Noted {
    ~Noted() {
      if (!watch.notes_) return;
      const Launch launch{step, NodeIndexOfStep(step), MonotonicNow() - begin};
      const Steps lock;
      if (watch.session_.launches_.size() < kProfilerEventLimit)
        watch.session_.launches_.push_back(launch);
    }

    const Watch& watch;
    const void* step;
    Nanos begin = MonotonicNow();
  };

  static SessionSteps* OwnerOf(const void* step) {
    const Steps all;
    const auto found = all->known.find(step);
    return found != all->known.end() ? found->second.session : all->takes_new_steps;
  }

  [[gnu::noinline]] static RuntimeStatus Slowly(Execute execute, const void* step, Word a, Word b,
                                                Word c, Word d, Word e, Word f, Word g) {
    std::optional<Watch> for_this_step;
    if (SessionSteps* owner = g_watch == nullptr ? OwnerOf(step) : nullptr) {
      if (owner->on_other_thread) owner->on_other_thread();
      if (g_watch == nullptr) for_this_step.emplace(*owner);
    }
    if (g_watch == nullptr) return execute(step, a, b, c, d, e, f, g);
    const Noted noted{*g_watch, step};
    std::optional<Timed> timed;
    if (g_watch->records_) timed.emplace(*g_watch, step);
    return execute(step, a, b, c, d, e, f, g);
  }

  [[gnu::always_inline]] static RuntimeStatus Time(Execute execute, const void* step, Word a,
                                                   Word b, Word c, Word d, Word e, Word f, Word g) {
    Watch* watch = g_watch;
    if (watch == nullptr || !watch->is_plain_) [[unlikely]] {
      return Slowly(execute, step, a, b, c, d, e, f, g);
    }
    const Timed timed(*watch, step);
    return execute(step, a, b, c, d, e, f, g);
  }
};

SessionSteps::~SessionSteps() {
  const Steps all;
  for (const void* step : steps_) {
    const auto found = all->known.find(step);
    if (found != all->known.end() && found->second.session == this) all->known.erase(found);
  }
  if (all->takes_new_steps == this) all->takes_new_steps = nullptr;
}

void SessionSteps::StartNoting(bool on_any_thread) {
  const Steps all;
  noting_ = true;
  if (on_any_thread) all->takes_new_steps = this;
}

std::vector<Launch> SessionSteps::StopNoting() {
  const Steps all;
  noting_ = false;
  if (all->takes_new_steps == this) all->takes_new_steps = nullptr;
  return std::exchange(launches_, {});
}

void SessionSteps::SetChained(const void* step, bool chained) {
  const Steps all;
  Dispatch::Learn(*all, *this, step).chained = chained;
  idle_tables_.clear();
}

void SessionSteps::StopRecording() {
  const Steps lock;
  model_ = 0;
}

opline_id SessionSteps::IdOf(const void* step) { return Dispatch::Learn(*Steps(), *this, step).id; }

Watch::Watch(SessionSteps& session) : session_(session), outer_(std::exchange(g_watch, this)) {
  const Steps lock;
  records_ = session.model_ != 0;
  notes_ = session.noting_;
  is_plain_ = records_ && !notes_;
  if (session.idle_tables_.empty()) {
    steps_.Reset();
    return;
  }
  steps_ = std::move(session.idle_tables_.back());
  session.idle_tables_.pop_back();
}

Watch::~Watch() {
  Dispatch::EndChain(*this);
  g_watch = outer_;
  const Steps lock;
  session_.idle_tables_.push_back(std::move(steps_));
}

Result<DispatchHook> DispatchHook::Find(const void* address) {
  const std::optional<hooks::Library> library = hooks::Library::At(address);
  if (!library) return Error{"the library is not loaded"};
  OPLINE_LET(table, FindVirtualTable(*library, kStepTypeName));
  void* wrapper = hooks::Wrap<Dispatch::Time>(table[kExecuteSlot]);
  if (wrapper == nullptr) return Error{"the process has too many copies of the library"};
  return DispatchHook(*library, &table[kExecuteSlot], table[kExecuteSlot], wrapper);
}

Status DispatchHook::Set(bool on) const {
  void* function = on ? wrapper_ : execute_;
  if (__atomic_load_n(slot_, __ATOMIC_RELAXED) == function || library_.Write(slot_, function))
    return {};
  return Error{"the virtual table cannot be changed"};
}

}  // namespace opline::ort
