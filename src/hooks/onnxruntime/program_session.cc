#include "hooks/onnxruntime/program_session.h"

#include <sys/file.h>
#include <unistd.h>

#include <set>

#include "base/strings.h"
#include "hooks/loader/lock.h"
#include "hooks/onnxruntime/describe.h"

namespace opline::ort {
namespace {

// The built-in profiler holds over a kilobyte for each.
constexpr std::int64_t kMostHeldEvents = 200'000;
constexpr std::int64_t kMostFirstTries = 8;
// The first run may itself be waiting for the run that waits for it.
constexpr std::chrono::seconds kLongestWait(5);

struct Turns {
  // The process in which a first run is taking the new steps of every thread, if any. A forked
  // child does not wait for its parent's threads.
  pid_t takes_all_threads = 0;
};
using Lock = hooks::Shared<Turns>;

// For a run that the runtime's own thread is carrying out. Owned.
constinit thread_local Watch* g_async_watch = nullptr;

void ReportAllRuns(opline_id model, const Trace& trace, Nanos origin) {
  std::vector<FinishedRun> runs;
  for (const TraceSpan& span : trace.spans) {
    if (span.node == TraceSpan::kRun) runs.push_back({origin + Nanos(span.begin_ns), 0});
  }
  ReportRuns(model, trace, runs);
}

}  // namespace

ProgramSession::ProgramSession(SessionLoad& load, std::function<std::string()> end_profiling)
    : options_(load.options()),
      end_profiling_(std::move(end_profiling)),
      loaded_(load.Finish()),
      hooked_(load.runtime().Hook()),
      steps_(loaded_.model),
      profiling_(options_.profiles || loaded_.profile) {
  opline_set_property(loaded_.model, "timer", hooked_ ? "dispatch hook" : "built-in profiler");
  if (!options_.parallel) steps_.on_other_thread = [this] { BeginAsyncRun(); };
  if (!profiling_)
    opline_warn(loaded_.model,
                "steps are not described, as the built-in profiler could not be switched on; check "
                "TMPDIR and ulimit -f");
  if (hooked_) return;
  const std::string warning =
      "steps were timed by ONNX Runtime's built-in profiler, which adds microseconds to each, "
      "because " +
      load.runtime().Hook().error().what;
  opline_warn(loaded_.model, warning.c_str());
}

std::optional<ProgramSession::Turn> ProgramSession::TakeTurn(bool is_async, bool may_wait) {
  const bool on_other_threads = is_async || options_.parallel;
  for (std::optional<Nanos> deadline;; usleep(200)) {
    const Lock turns;
    const bool is_held = stage_ == Stage::kExclusive || stage_ == Stage::kEnding;
    if (is_held && exclusive_in_ != getpid()) stage_ = Stage::kNew;
    const bool is_first = stage_ == Stage::kNew;
    const bool is_taken = stage_ == Stage::kExclusive ||
                          (is_first && on_other_threads && turns->takes_all_threads == getpid());
    if (stage_ == Stage::kEnding || (is_taken && !is_crowded_)) {
      if (!may_wait) return std::nullopt;
      if (!deadline) deadline = MonotonicNow() + kLongestWait;
      if (stage_ == Stage::kEnding || MonotonicNow() < *deadline) continue;
      is_crowded_ = true;
    }
    ++in_progress_;
    if (is_async) ++async_runs_;
    if (!is_first || is_crowded_) return Turn{false, is_async};
    stage_ = Stage::kExclusive;
    exclusive_in_ = getpid();
    if (on_other_threads) turns->takes_all_threads = exclusive_in_;
    break;
  }
  steps_.StartNoting(on_other_threads);
  return Turn{true, is_async};
}

ProgramSession::Run::Run(ProgramSession& session, Turn turn, opline_id inputs)
    : session_(session), turn_(turn) {
  if (!session.hooked_) return;
  watch_.emplace(session.steps_);
  opline_run_begin(session.loaded_.model, 0, session.RunFlags());
  opline_run_inputs(inputs);
}

void ProgramSession::Run::End(bool succeeded) {
  watch_.reset();
  if (session_.hooked_) (succeeded ? opline_run_end : opline_run_fail)(session_.loaded_.model);
  session_.EndTurn(turn_, succeeded);
}

// Such a run counts from its first step: until then it only waits for a thread.
void ProgramSession::BeginAsyncRun() {
  if (async_runs_ == 0) return;
  g_async_watch = new Watch(steps_);
  opline_run_begin(loaded_.model, 0, RunFlags());
}

void ProgramSession::EndAsyncRun(Turn turn, opline_id inputs, bool succeeded) {
  if (g_async_watch != nullptr) {
    delete std::exchange(g_async_watch, nullptr);
    opline_run_inputs(inputs);
    (succeeded ? opline_run_end : opline_run_fail)(loaded_.model);
  }
  --async_runs_;
  EndTurn(turn, succeeded);
}

void ProgramSession::EndTurn(Turn turn, bool succeeded) {
  bool is_due = false, was_crowded = false;
  std::int64_t runs = 0;
  {
    const Lock turns;
    --in_progress_;
    ++(succeeded ? runs_ : failed_runs_);
    runs = runs_;
    was_crowded = std::exchange(is_crowded_, is_crowded_ && in_progress_ > 0);
    is_due = hooked_ ? !was_crowded && (succeeded || failed_runs_ >= kMostFirstTries)
                     : runs_ * loaded_.events_per_run > kMostHeldEvents;
    if (turn.is_first && is_due) stage_ = Stage::kEnding;
  }
  if (!turn.is_first) {
    if (hooked_ || !is_due || options_.profiles || !SaveHeldRuns()) return;
    const std::string warning = "recording stopped after " + Count(runs, "run") +
                                ", as the built-in profiler holds them all in memory";
    return opline_warn(loaded_.model, warning.c_str());
  }
  first_launches_ = steps_.StopNoting();
  if (was_crowded) first_launches_.clear();
  if (hooked_ && is_due && loaded_.profile) {
    const std::size_t steps = first_launches_.size();
    EndOurProfiler();
    heap_plugs_.Fill(steps);
  }
  const Lock turns;
  stage_ = hooked_ && !is_due ? Stage::kNew : Stage::kRunning;
  if (turn.is_async || options_.parallel) turns->takes_all_threads = 0;
}

bool ProgramSession::WhileIdle(const std::function<void()>& end_profiler) {
  {
    const Lock turns;
    if (in_progress_ > 0 || stage_ == Stage::kExclusive || stage_ == Stage::kEnding || !profiling_)
      return false;
    stage_ = Stage::kEnding;
    exclusive_in_ = getpid();
  }
  end_profiler();
  const Lock turns;
  stage_ = Stage::kRunning;
  return true;
}

void ProgramSession::EndOurProfiler() {
  const UniqueFd inherited = std::exchange(loaded_.profile, UniqueFd());
  if (!inherited) return;
  // Forked workers share the file, and each adds its own profile to it. Opened anew, it has a
  // position and a lock of its own.
  Result<UniqueFd> reopened = OpenForReading("/proc/self/fd/" + std::to_string(inherited.get()));
  UniqueFd file = reopened ? std::move(*reopened) : UniqueFd(dup(inherited.get()));
  TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX));
  lseek(file.get(), 0, SEEK_END);
  end_profiling_();
  ByteStream input = ByteStream::FromFd(std::move(file));
  Learn(ReadTrace(input));
}

void ProgramSession::ReadProgramsProfile(const std::string& path) {
  if (path.empty() || !profiling_) return;
  Result<ByteStream> input = ByteStream::Open(path);
  Learn(input ? ReadTrace(*input) : input.error());
}

void ProgramSession::Learn(const Result<Trace>& trace) {
  profiling_ = false;
  const auto warn = [&](const std::string& text) { opline_warn(loaded_.model, text.c_str()); };
  if (!trace || trace->cut_off)
    return warn("steps are not described, as the built-in profile could not be read");
  std::set<std::string> backends;
  for (const TraceNode& node : trace->nodes) backends.insert(node.backend);
  opline_set_property(loaded_.model, "backend", Join(backends, "+").c_str());
  if (!hooked_) {
    if (failed_runs_ > 0) warn(Count(failed_runs_, "failed run") + " may be among those counted");
    return ReportAllRuns(loaded_.model, *trace, created_);
  }
  if (first_launches_.empty()) return;
  const Status agreed = DescribeSteps(loaded_.model, steps_, std::exchange(first_launches_, {}),
                                      *trace, !options_.profiles && !options_.parallel);
  if (agreed) return;
  steps_.StopRecording();
  warn("the hook disagreed with the built-in profiler (" + agreed.error().what +
       "), so its steps are not to be trusted and later runs have none; try 'opline run'");
}

bool ProgramSession::SaveHeldRuns() {
  return !hooked_ && !options_.profiles && WhileIdle([&] { EndOurProfiler(); });
}

void ProgramSession::Close() {
  if (options_.profiles) WhileIdle([&] { ReadProgramsProfile(end_profiling_()); });
  SaveHeldRuns();
}

}  // namespace opline::ort
