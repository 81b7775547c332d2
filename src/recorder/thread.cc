#include "recorder/thread.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <tuple>

#include "base/linux.h"
#include "base/thread_meter.h"
#include "recorder/guarded.h"
#include "recorder/process.h"
#include "recorder/stock_instruments.h"

namespace opline::recorder::thread {
namespace {

using format::EventKind;
using format::Tag;

static_assert(OPLINE_INTERNAL_STEP_BEGIN == Tag(EventKind::kStepBegin) &&
              OPLINE_INTERNAL_STEP_END == Tag(EventKind::kStepEnd) &&
              OPLINE_INTERNAL_STEP_NEXT == Tag(EventKind::kStepNext) &&
              OPLINE_INTERNAL_SCOPE_BEGIN == Tag(EventKind::kScopeBegin) &&
              OPLINE_INTERNAL_SCOPE_END == Tag(EventKind::kScopeEnd));
static_assert(OPLINE_RUN_WARMUP == format::kRunWarmup && OPLINE_RUN_SETUP == format::kRunSetup &&
              OPLINE_RUN_SLOWED == format::kRunSlowed);

constexpr std::uint32_t kRunFlags = format::kRunWarmup | format::kRunSetup | format::kRunSlowed;

// It has no destructor, which would make every access check for construction.
struct State {
  RingWriter writer;
  Ring* ring = nullptr;
  InstrumentStack* instruments = nullptr;  // Owned.
  std::uint32_t epoch = 0;
  std::uint32_t pauses = 0;
  std::uint32_t ring_generation = 0;
  std::uint32_t sample_every = 0;
  std::uint32_t unsampled_depth = 0;  // Of runs and kernels that sampling leaves out.

  opline_id unsampled_model = 0;  // Of the outermost, if that is a run.

  // What those two were before each run that the thread has entered.
  std::array<std::pair<std::uint32_t, opline_id>, 8> before_entering{};
  std::uint32_t entered_runs = 0;

  std::array<opline_id, 8> models{};  // Of the runs that it has begun, the outermost first.
  std::uint32_t begun_runs = 0;

  ThreadMeter meter;
  std::uint32_t metered_runs = 0;  // Begun or entered, and not over.

  bool measures_steps() const { return instruments != nullptr && instruments->measures_steps(); }

  void AllowInlineIfPlain() {
    const bool plain = writer.uses_cpu_counter() && unsampled_depth == 0 && !measures_steps();
    writer.shared().epoch = plain ? epoch : 0;
  }
};
constinit thread_local State g_state;

void OnThreadExit(void* /*unused*/) {
  const InsideRecorder inside;
  const State state = std::exchange(g_state, {});
  delete state.instruments;
  CloseThreadCounters();
  if (state.ring != nullptr) Guarded([&] { Process::Get().ReturnRing(state.ring); });
}

void WatchForExit() {
  // Unlike a static's initializer, pthread_once survives a fork in the middle of it.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static pthread_key_t key = ~pthread_key_t{};
  pthread_once(&once, [] { pthread_key_create(&key, OnThreadExit); });
  pthread_setspecific(key, &g_state);
}

[[gnu::noinline]] void CatchUp(State& state) {
  const InsideRecorder inside;
  const ThreadSettings settings = Process::Get().thread_settings();
  if (settings.epoch == 0) return;
  const bool missed_events = state.pauses != settings.pauses;
  const bool new_rings = state.ring_generation != settings.ring_generation;
  if (state.ring == nullptr || new_rings) {
    state.writer = {};
    state.meter = {};
    state.ring = Process::Get().TakeRing();
    if (state.ring != nullptr) state.writer.Attach(*state.ring);
    CloseThreadCounters();
    WatchForExit();
  }
  if (missed_events || new_rings || state.instruments == nullptr ||
      state.instruments->instruments() != settings.instruments) {
    delete std::exchange(state.instruments, nullptr);
    if (settings.instruments) state.instruments = new InstrumentStack(settings.instruments);
  }
  if (missed_events)
    state.unsampled_depth = state.unsampled_model = state.entered_runs = state.metered_runs =
        state.begun_runs = 0;
  state.epoch = settings.epoch;
  state.pauses = settings.pauses;
  state.ring_generation = settings.ring_generation;
  state.sample_every = settings.sample_every;
  if (!state.writer.attached()) return;
  state.writer.Write(Tag(EventKind::kThread), ThreadId());
  if (settings.switched_late) state.writer.Write(Tag(EventKind::kResume, missed_events ? 1 : 0), 0);
  state.AllowInlineIfPlain();
}

// Null if nothing is to be recorded.
State* Ready() noexcept {
  const std::uint32_t epoch = __atomic_load_n(&opline_internal_epoch, __ATOMIC_RELAXED);
  if (epoch == 0) return nullptr;
  State& state = g_state;
  if (state.epoch != epoch) [[unlikely]] {
    if (InsideRecorder::now()) return nullptr;
    Guarded([&] { CatchUp(state); });
    if (state.epoch < epoch) return nullptr;
  }
  return state.writer.attached() ? &state : nullptr;
}

void Mute(State& state, int change) {
  state.unsampled_depth += change;
  if (state.unsampled_depth == 0) state.unsampled_model = 0;
  state.AllowInlineIfPlain();
}

// Call it before the event that begins or enters a run (+1), or ends or leaves one (-1). Returns
// the flag for a run that begins.
std::uint32_t MeterRuns(State& state, int change) {
  const OffProcessor off = state.meter.Read(state.metered_runs > 0);
  if (change > 0 || state.metered_runs > 0) state.metered_runs += change;
  if (off.preempted + off.asleep > Nanos(0)) [[unlikely]] {
    state.writer.Write(Tag(EventKind::kOffProcessor), off.stalls,
                       {static_cast<std::uint64_t>(off.preempted.count()),
                        static_cast<std::uint64_t>(off.asleep.count())});
  }
  if (off.page_faults > 0) state.writer.Write(Tag(EventKind::kPageFaults), off.page_faults);
  return state.meter.works() ? format::kRunMetered : 0;
}

// Instruments start before the clock is read and stop after it, so their cost is not the step's.
void MeasureStep(State& state, EventKind kind, opline_id step) {
  const opline_id ending =
      kind == EventKind::kStepNext ? state.instruments->innermost_step() : step;
  if (kind != EventKind::kStepBegin && ending != 0) {
    state.writer.Write(Tag(EventKind::kStepEnd), ending);
    state.instruments->Stop(OPLINE_AROUND_STEP, ending, state.writer);
  }
  if (kind == EventKind::kStepEnd) return;
  state.instruments->Start(OPLINE_AROUND_STEP, step);
  state.writer.Write(Tag(ending != 0 ? EventKind::kStepBegin : kind), step);
}

}  // namespace

opline_token NextToken() noexcept {
  static std::atomic<std::uint32_t> next = 0;
  return next.fetch_add(1, std::memory_order_relaxed) % (kUnsampledBit - 2) + 1;
}

RingWriter* Writer() noexcept {
  State* state = Ready();
  return state != nullptr ? &state->writer : nullptr;
}

RingWriter* SampledWriter() noexcept {
  State* state = Ready();
  return state != nullptr && state->unsampled_depth == 0 ? &state->writer : nullptr;
}

opline_internal_writer* Push(std::uint32_t layout, std::uint32_t tag, std::uint32_t id) noexcept {
  State* state = Ready();
  if (state == nullptr || state->unsampled_depth > 0) return nullptr;
  if (tag <= OPLINE_INTERNAL_STEP_NEXT && state->measures_steps()) {
    MeasureStep(*state, static_cast<EventKind>(tag), id);
  } else {
    state->writer.Write(tag, id);
  }
  return layout == OPLINE_INTERNAL_LAYOUT ? &state->writer.shared() : nullptr;
}

// Counted apart for each model and phase, or two that take turns could starve one.
bool IsSampled(opline_id model, opline_id phase, std::uint32_t flags, std::uint32_t every) {
  if (every <= 1 || (flags & OPLINE_RUN_SETUP) != 0) return true;
  static std::array<std::atomic<std::uint32_t>, 1021> counts{};
  auto& count = counts[(std::uint64_t{phase} * 31 + model) % counts.size()];
  return count.fetch_add(1, std::memory_order_relaxed) % every == 0;
}

std::uint32_t RunBeginTag(std::uint32_t flags) {
  return Tag(EventKind::kRunBegin, flags & kRunFlags);
}

void BeginRun(opline_id model, opline_id phase, std::uint32_t flags) noexcept {
  State* state = Ready();
  if (state == nullptr) return;
  state->models[state->begun_runs++ % state->models.size()] = model;
  // Its last run never ended, which must not silence the thread for good.
  if (state->unsampled_depth > 0 && state->unsampled_model == model)
    Mute(*state, -static_cast<int>(state->unsampled_depth));
  if (state->unsampled_depth > 0) return Mute(*state, +1);
  if (!IsSampled(model, phase, flags, state->sample_every)) {
    // Its bounds are kept, as a run that never counts, or what other threads do for it would be
    // charged to a run beside it.
    state->writer.Write(RunBeginTag(OPLINE_RUN_SETUP), model, {phase});
    Mute(*state, +1);
    state->unsampled_model = model;
    return;
  }
  if (state->instruments != nullptr) state->instruments->Start(OPLINE_AROUND_RUN, model);
  const std::uint32_t metered = MeterRuns(*state, +1);
  state->writer.Write(Tag(EventKind::kRunBegin, (flags & kRunFlags) | metered), model, {phase});
}

void EndRun(opline_id model, format::RunEnding ending) noexcept {
  State* state = Ready();
  if (state == nullptr) return;
  if (state->begun_runs > 0) --state->begun_runs;
  if (state->unsampled_depth > 0) {
    if (state->unsampled_model != model) return Mute(*state, -1);
    Mute(*state, -static_cast<int>(state->unsampled_depth));
    return state->writer.Write(Tag(EventKind::kRunEnd), model);
  }
  MeterRuns(*state, -1);
  state->writer.Write(Tag(EventKind::kRunEnd, static_cast<std::uint32_t>(ending)), model);
  if (state->instruments != nullptr)
    state->instruments->Stop(OPLINE_AROUND_RUN, model, state->writer);
}

opline_token OpenRun(opline_id model, opline_id phase, std::uint32_t flags) noexcept {
  State* state = Ready();
  if (state == nullptr) return 0;
  // One that is left out keeps its bounds, as a run that never counts, for the listeners.
  const bool is_sampled = IsSampled(model, phase, flags, state->sample_every);
  const opline_token token = NextToken() | (is_sampled ? 0 : kUnsampledBit);
  const std::uint32_t detail =
      is_sampled ? (flags & kRunFlags) | MeterRuns(*state, 0) : format::kRunSetup;
  state->writer.Write(Tag(EventKind::kRunOpen, detail), token, {phase, model, state->pauses});
  return token;
}

void CloseRun(opline_token run, bool failed) noexcept {
  State* state = run != 0 ? Ready() : nullptr;
  if (state != nullptr)
    state->writer.Write(Tag(EventKind::kRunClose, failed && !IsUnsampled(run) ? 1 : 0), run,
                        {state->pauses});
}

// A thread may help a run that is recorded from within one that is not, and the reverse.
void EnterRun(opline_token run) noexcept {
  State* state = Ready();
  if (state == nullptr) return;
  MeterRuns(*state, +1);
  state->writer.Write(Tag(EventKind::kRunEnter), IsUnsampled(run) ? format::kUnsampledToken : run);
  // Deeper than that, it takes the place of the innermost, which was most likely never left.
  if (state->entered_runs < state->before_entering.size())
    state->before_entering[state->entered_runs++] = {state->unsampled_depth,
                                                     state->unsampled_model};
  state->unsampled_depth = run == 0 || IsUnsampled(run) ? 1 : 0;
  state->unsampled_model = 0;
  state->AllowInlineIfPlain();
}

void LeaveRun() noexcept {
  State* state = Ready();
  if (state == nullptr) return;
  MeterRuns(*state, -1);
  state->writer.Write(Tag(EventKind::kRunLeave), 0);
  if (state->entered_runs == 0) return;
  std::tie(state->unsampled_depth, state->unsampled_model) =
      state->before_entering[--state->entered_runs];
  state->AllowInlineIfPlain();
}

opline_id CurrentModel() noexcept {
  const State* state = Ready();
  if (state == nullptr || state->begun_runs == 0) return 0;
  return state->models[(state->begun_runs - 1) % state->models.size()];
}

InstrumentStack* CurrentMeter() noexcept {
  const State* state = Ready();
  const bool is_metered = state != nullptr && state->unsampled_depth == 0 &&
                          state->instruments != nullptr && state->instruments->counts_workers();
  return is_metered ? state->instruments : nullptr;
}

void JoinMeter(const InstrumentStack& meter) noexcept {
  if (&meter == g_state.instruments) return;
  WatchForExit();  // It may open counters.
  meter.StartWorker();
}

void LeaveMeter(InstrumentStack& meter) noexcept {
  if (&meter != g_state.instruments) meter.StopWorker();
}

// The token is only a mark in this thread's stream, and the reader sees what step it fell in. So
// steps need keep no stack.
opline_token NewToken(bool for_launch) noexcept {
  State* state = Ready();
  if (state == nullptr) return 0;
  if (state->unsampled_depth > 0) return format::kUnsampledToken;
  const opline_token token = NextToken();
  state->writer.Write(Tag(EventKind::kToken, for_launch ? 1 : 0), token);
  return token;
}

void BeginKernel(opline_token token, opline_id name) noexcept {
  State* state = Ready();
  if (state == nullptr) return;
  if (state->unsampled_depth > 0 || IsUnsampled(token)) return Mute(*state, +1);
  state->writer.Write(Tag(EventKind::kKernelBegin), name, {token});
}

void EndKernel(opline_id name) noexcept {
  State* state = Ready();
  if (state == nullptr) return;
  if (state->unsampled_depth > 0) return Mute(*state, -1);
  state->writer.Write(Tag(EventKind::kKernelEnd), name);
}

void Write(EventKind kind, opline_id id, std::initializer_list<std::uint64_t> arguments) noexcept {
  if (RingWriter* writer = Writer()) writer->Write(Tag(kind), id, arguments);
}

}  // namespace opline::recorder::thread
