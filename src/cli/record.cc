#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "collector/hook_environment.h"
#include "collector/record_program.h"
#include "models/model_file.h"
#include "wire/hooks/list.h"

namespace opline::cli {
namespace {

std::string DefaultOutput(const std::string& program) {
  return fmt::format("{}-{}.opline", std::filesystem::path(program).filename().string(), getpid());
}

void ExplainNothing(const RecordOptions& options, const RecordedProgram& program,
                    const RecordingFile& file) {
  if (!program.outlasted_delay)
    return Warn("nothing was recorded, as the program ended before --delay had passed");
  ByteStream recording = file.ReadBack();
  if (const Result<Profile> profile = LoadProfile(recording, "")) {
    for (const std::string& warning : profile->warnings) Warn(warning);
  }
  std::vector<std::string> sought;
  for (const hooks::HookInfo& hook : hooks::kHooks) {
    if (std::count(options.hooks.begin(), options.hooks.end(), hook.name) > 0)
      sought.emplace_back(hook.title);
  }
  sought.emplace_back("libopline");
  if (options.serves_armnn) {
    return Warn(
        "nothing was recorded, as no Arm NN program connected; it must set "
        "m_ProfilingOptions.m_EnableProfiling");
  }
  const bool has_period = options.delay_ms > 0 || options.duration_ms > 0;
  Warn(fmt::format("nothing was recorded{}. opline looked for work in shared libraries of: {}",
                   has_period ? " in that period" : "", Join(sought, ", ")));
  if (program.exit.code != 0) return;
  Say("a runtime that is linked statically (as in Python's OpenCV wheels) cannot be hooked: use a "
      "shared build, mark its steps with the SDK, or profile the ONNX file with 'opline run'");
}

Status Report(const RecordArguments& arguments, const RecordingFile& file,
              const std::string& path) {
  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, path, arguments.model_files));
  return PrintReport(profile, arguments.view, STDERR_FILENO);
}

Result<Exit> RecordAndReport(const RecordArguments& arguments, int* exec_errno) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  if (!arguments.model_files.original.empty())
    OPLINE_TRY(ReadModelFile(arguments.model_files.original));
  RecordOptions options = arguments.record;
  OPLINE_LET(hooks, ChooseHooks(arguments.hooks));
  options.hooks = hooks;
  const std::string path = arguments.output.value_or(DefaultOutput(options.command.front()));
  OPLINE_LET(file, RecordingFile::Create(path));
  OPLINE_LET(program, RecordProgram(options, file, exec_errno));
  OPLINE_TRY(program.written);
  if (!program.has_events) {
    ExplainNothing(options, program, file);
    if (file.would_replace()) Say(fmt::format("'{}' was left as it was", path));
    if (arguments.output && !file.would_replace()) OPLINE_TRY(file.Keep());
    return program.exit;
  }
  // The program has run and the recording is safe, so a report that fails leaves its status alone.
  if (const Status reported = Report(arguments, file, path); !reported) Fail(reported.error());
  if (file.kept() && FindExporter(arguments.view.format).for_people()) {
    const std::string& model = arguments.model_files.original;
    Say("saved; to see it again: opline report " + ShellWord(path) +
        (model.empty() ? "" : " --model " + ShellWord(model)));
  }
  return program.exit;
}

}  // namespace

int Record(const RecordArguments& arguments) {
  int exec_errno = 0;
  const Result<Exit> exit = RecordAndReport(arguments, &exec_errno);
  if (exit) return exit->code;
  Fail(exit.error());
  if (exec_errno == 0) return kRecordFailed;
  return exec_errno == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace opline::cli
