#include <fmt/core.h>
#include <unistd.h>

#include "app/hook_environment.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/thread_meter.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "collector/switch_watch.h"
#include "driver/runner_process.h"
#include "recorder/ring.h"
#include "recorder/stock_instruments.h"

namespace opline::cli {
namespace {

void Line(std::string_view subject, bool works, std::string_view detail,
          std::string_view remedy = "") {
  std::string state = works ? "ok" : "no";
  if (DetectScreen(STDOUT_FILENO).colour)
    state = fmt::format("\x1b[{}m{}\x1b[0m", works ? 32 : 33, state);
  fmt::print("{:<15} {}  {}\n", subject, state, Printable(detail));
  if (!remedy.empty()) fmt::print("{:<19} {}\n", "", Printable(remedy));
}

void CheckRecorder() {
  const recorder::ClockKind clock = recorder::ChooseClock();
  const bool is_counter = clock == recorder::ClockKind::kCpuCounter;
  Line("Clock", true, recorder::ClockName(clock),
       is_counter
           ? ""
           : "the CPU's counter is unreliable here or declined, so timing costs a little more");
  UniqueFd fd;
  const auto ring = recorder::Ring::Create(recorder::kDefaultRingRecords, clock, &fd);
  Line("Shared memory", static_cast<bool>(ring),
       ring ? "events survive a crash" : ring.error().what,
       ring ? "" : "allow memfd_create in this sandbox");
}

void CheckScheduler() {
  ThreadMeter meter;
  meter.Read(false);
  const std::optional<std::string>& why = WhyNoSwitches();
  if (!why) return Line("Preemption", true, "context switches place it in the step");
  Line("Preemption", meter.works(),
       meter.works() ? "measured for each run, and estimated for steps"
                     : "this kernel does not tell it, so it is estimated",
       *why);
}

void CheckInstruments() {
  std::map<std::string, std::vector<std::string>> by_problem;
  const Result<recorder::Instruments> all = recorder::ChooseInstruments("all");
  for (const recorder::Instrument& instrument : *all)
    by_problem[instrument.unavailable].push_back(instrument.name);
  for (const auto& [problem, names] : by_problem)
    Line("Instruments", problem.empty(), Join(names, ", "), problem);
}

void CheckHooks() {
  const Hooks hooks = KnownHooks();
  if (const auto made = HookEnvironment::Create(hooks); !made)
    return Line("Hooks", false, made.error().what, made.error().hint);
  Line("Hooks", true, ListHooks(hooks, &HookInfo::title, ", "),
       "in programs that load these as shared libraries");
  for (const RuntimeInfo* runtime : Runtimes()) {
    if (runtime->diagnose == nullptr) continue;
    const Diagnosis found = runtime->diagnose();
    Line(runtime->title, found.works, found.detail, found.remedy);
  }
}

Status CheckRuntime(const RuntimeInfo& runtime, const std::string& given) {
  OPLINE_LET(library, FindLibrary(runtime, given));
  OPLINE_LET(runner, RunnerProcess::Start(library, nullptr, ContextForDriver()));
  Line(runtime.title, true,
       fmt::format("{}, found through {}", runner->runtime().runtime_version, library.found_by),
       library.path);
  Line("  backends", true, AsciiLower(Join(runner->runtime().backends, ", ")));
  const SelfCheck* check = runtime.run->self_check;
  if (check == nullptr) return {};
  const std::optional<std::string> problem = runner->CheckHook(*check);
  Line(fmt::format("  {}", check->subject), !problem, problem ? *problem : check->if_passed,
       problem ? check->if_failed : "");
  return {};
}

// The runtime that a --runtime-lib is meant for.
const RuntimeInfo* OwnerOfLibrary(const std::string& path) {
  const RuntimeInfo* usual = nullptr;
  for (const RuntimeInfo* runtime : Runtimes()) {
    if (runtime->run == nullptr) continue;
    if (Contains(path, runtime->run->library.file)) return runtime;
    if (runtime->run->library.claims_other_names) usual = runtime;
  }
  return usual;
}

}  // namespace

int Doctor(const std::string& runtime_library) {
  fmt::print("opline {}\n", OPLINE_VERSION);
  CheckRecorder();
  CheckScheduler();
  CheckInstruments();
  CheckHooks();
  const RuntimeInfo* owner = OwnerOfLibrary(runtime_library);
  for (const RuntimeInfo* runtime : Runtimes()) {
    if (runtime->run == nullptr) continue;
    if (const Status found = CheckRuntime(*runtime, runtime == owner ? runtime_library : "");
        !found)
      Line(runtime->title, false, found.error().what, found.error().hint);
  }
  return kSuccess;
}

}  // namespace opline::cli
