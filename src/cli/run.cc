#include <unistd.h>

#include <filesystem>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/progress_bar.h"
#include "cli/verbs.h"

namespace opline::cli {
namespace {

Status RunAndReport(const RunArguments& arguments) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  if (arguments.output && arguments.output->ends_with(".html"))
    return Error{"-o names the recording, not the report",
                 "write: --format html > " + ShellWord(*arguments.output)};
  OPLINE_TRY(CheckDestination(arguments.view, STDOUT_FILENO));
  std::error_code ignored;
  if (arguments.output &&
      std::filesystem::equivalent(*arguments.output, arguments.run.setup.model, ignored)) {
    return Error{"-o names the model itself", "name the recording differently, such as run.opline"};
  }
  OPLINE_LET(file, RecordingFile::Create(arguments.output));
  ProgressBar bar;
  const Result<Status> outcome =
      RunModel(arguments.run, file, [&](const RunProgress& progress) { bar.Update(progress); });
  bar.Erase();
  if (!outcome) return outcome.error();

  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, "the recording"));
  OPLINE_TRY(PrintReport(profile, arguments.view, STDOUT_FILENO));
  if (file.kept() && isatty(STDERR_FILENO) == 1) {
    Say("for other views: opline report " + ShellWord(arguments.output.value_or("")) +
        " --by type");
  }
  return *outcome;
}

}  // namespace

int Run(const RunArguments& arguments) {
  const Status status = RunAndReport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
