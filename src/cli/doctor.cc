#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include "app/hook_environment.h"
#include "base/strings.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "driver/runner_process.h"
#include "kit/hook/environment.h"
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

void CheckInstruments() {
  std::map<std::string, std::vector<std::string>> by_problem;
  const Result<recorder::Instruments> all = recorder::ChooseInstruments("all");
  for (const recorder::Instrument& instrument : *all)
    by_problem[instrument.unavailable].push_back(instrument.name);
  for (const auto& [problem, names] : by_problem)
    Line("Instruments", problem.empty(), Join(names, ", "), problem);
}

void CheckHooks() {
  const Result<HookEnvironment> hooks = HookEnvironment::Create(*ChooseHooks("all"));
  if (!hooks) return Line("Hooks", false, hooks.error().what, hooks.error().hint);
  std::vector<std::string> titles;
  for (const hooks::HookInfo& hook : hooks::kHooks) titles.emplace_back(hook.title);
  Line("Hooks", true, Join(titles, ", "), "in programs that load these as shared libraries");
  void* loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
  link_map* loaded = nullptr;
  if (loader == nullptr || dlinfo(loader, RTLD_DI_LINKMAP, &loaded) != 0) {
    return Line("OpenCL", false, "the system has no libOpenCL.so.1",
                "install ocl-icd-libopencl1 and a driver, such as pocl-opencl-icd");
  }
  const Result<Mapping> file = MapFile(loaded->l_name);
  const bool has_layers = file && Contains(file->bytes(), "OPENCL_LAYERS");
  Line("OpenCL", true,
       has_layers ? "the loader takes layers"
                  : "the loader has no layers, so its functions are hooked",
       loaded->l_name);
}

Status CheckRuntime(ModelFormat format, const std::string& given) {
  OPLINE_LET(library, FindRuntime(RuntimeFor(format), given));
  OPLINE_LET(runner, RunnerProcess::Start(library, nullptr));
  Line(library.kind->title, true,
       fmt::format("{}, found through {}", runner->runtime().runtime_version, library.found_by),
       library.path);
  Line("  backends", true, AsciiLower(Join(runner->runtime().backends, ", ")));
  if (format != ModelFormat::kOnnx) return {};
  const std::optional<std::string> problem = runner->CheckHook();
  Line("  dispatch hook", !problem, problem.value_or("agrees with the built-in profiler"),
       problem ? "the built-in profiler will be used; Microsoft's wheel from PyPI has the hook"
               : "");
  return {};
}

}  // namespace

int Doctor(const std::string& runtime_library) {
  fmt::print("opline {}\n", OPLINE_VERSION);
  CheckRecorder();
  CheckInstruments();
  CheckHooks();
  constexpr std::array kFormats = {ModelFormat::kOnnx, ModelFormat::kTfLite, ModelFormat::kGguf};
  // A library that is given is ONNX Runtime, unless it is called like another.
  const auto* given = std::find_if(kFormats.begin(), kFormats.end(), [&](ModelFormat format) {
    return Contains(runtime_library, RuntimeFor(format).library);
  });
  for (const ModelFormat format : kFormats) {
    const bool is_given = format == (given == kFormats.end() ? ModelFormat::kOnnx : *given);
    if (const Status found = CheckRuntime(format, is_given ? runtime_library : ""); !found)
      Line(RuntimeFor(format).title, false, found.error().what, found.error().hint);
  }
  return kSuccess;
}

}  // namespace opline::cli
