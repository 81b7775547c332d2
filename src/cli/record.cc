#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "collector/record_program.h"

namespace opline::cli {
namespace {

std::string DefaultOutput(const std::string& program) {
  return fmt::format("{}-{}.opline", std::filesystem::path(program).filename().string(), getpid());
}

Result<Exit> RecordAndReport(const RecordArguments& arguments, int* exec_errno) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  const std::string path = arguments.output.value_or(DefaultOutput(arguments.command.front()));
  OPLINE_LET(file, RecordingFile::Create(path));
  OPLINE_LET(program, RecordProgram(arguments.command, arguments.settings, file, exec_errno));
  OPLINE_TRY(program.written);
  if (!program.has_events) {
    Warn(
        "nothing was recorded, as no process marked a run or step with libopline; to profile an "
        "ONNX file, use 'opline run'");
    if (file.would_replace()) Say(fmt::format("'{}' was left as it was", path));
    if (arguments.output && !file.would_replace()) OPLINE_TRY(file.Keep());
    return program.exit;
  }
  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, path));
  OPLINE_TRY(PrintReport(profile, arguments.view, STDERR_FILENO));
  if (file.kept() && FindExporter(arguments.view.format).for_people)
    Say("saved; to see it again: opline report " + ShellWord(path));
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
