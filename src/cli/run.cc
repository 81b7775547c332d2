#include <unistd.h>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/progress_bar.h"
#include "cli/verbs.h"

namespace opline::cli {
namespace {

// A runner has only the instruments that it is given, so a wrong name need not wait for the runs.
Status CheckSortInstrument(const ReportOptions& report, std::string_view instruments) {
  if (report.sort != SortKey::kCounter) return {};
  for (const std::string_view name : Split(instruments, ",:")) {
    if (name == report.sort_counter || name == "all") return {};
  }
  return Error{"--sort cannot be '" + report.sort_counter + "'",
               "choose one of --instruments, or an order that --help lists: typical, total, median "
               "and others"};
}

Status RunAndReport(const RunArguments& arguments) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  OPLINE_TRY(CheckSortInstrument(arguments.view.report, arguments.run.settings.instruments));
  if (arguments.output && arguments.output->ends_with(".html"))
    return Error{"-o names the recording, not the report",
                 "write: --format html > " + ShellWord(*arguments.output)};
  OPLINE_LET(file, OutputFile::Create(arguments.output, OutputFile::Replaces::kRecordings,
                                      arguments.run.setup.InputFiles(KnownFormats())));
  const int report_fd = file.goes_to(STDOUT_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
  OPLINE_TRY(CheckDestination(arguments.view, report_fd));
  ProgressBar bar;
  const Result<Status> outcome =
      RunModel(arguments.run, ContextForDriver(), file,
               [&](const RunProgress& progress) { bar.Update(progress); });
  bar.Erase();
  OPLINE_TRY(file.Finish());
  if (!outcome) return outcome.error();

  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, "the recording"));
  OPLINE_TRY(PrintReport(profile, arguments.view, report_fd));
  if (file.kept() && isatty(STDERR_FILENO) == 1) {
    Say("for other views: opline report " + ShellWord(file.name()) + " --by type");
  }
  return *outcome;
}

}  // namespace

int Run(const RunArguments& arguments) {
  const Status status = RunAndReport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
