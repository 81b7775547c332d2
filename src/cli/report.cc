#include <unistd.h>

#include "analysis/anonymize.h"
#include "base/spill_buffer.h"
#include "cli/console.h"
#include "cli/verbs.h"

namespace opline::cli {
namespace {

Status LoadAndPrint(const ReportArguments& arguments) {
  OPLINE_TRY(CheckDestination(arguments.view, STDOUT_FILENO));
  OPLINE_LET(profile, Load(arguments));
  OPLINE_TRY(PrintReport(profile, arguments.view, STDOUT_FILENO));
  if (!arguments.model_files.optimized.empty() || isatty(STDERR_FILENO) != 1) return {};
  for (const Importer& importer : Importers()) {
    if (importer.name == profile.format && !importer.without_optimized_model.empty())
      Say(importer.without_optimized_model);
  }
  return {};
}

}  // namespace

Result<Profile> Load(const ReportArguments& arguments) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  const bool is_piped = arguments.file == "-";
  if (is_piped && isatty(STDIN_FILENO) == 1)
    return Error{"'-' is standard input, and that is a terminal",
                 "pipe a profile into opline, or name its file"};
  OPLINE_LET(input, is_piped ? ByteStream::FromFd(UniqueFd(dup(STDIN_FILENO)))
                             : ByteStream::Open(arguments.file));
  ModelFiles files = arguments.model_files;
  files.selected = arguments.view.report.selection.model;
  OPLINE_LET(profile, LoadProfile(input, is_piped ? "standard input" : arguments.file, files,
                                  {arguments.view.report.selection.warmup, arguments.keeps_command,
                                   arguments.view.report.selection.process}));
  if (SpillBuffer::TakeFallback())
    Say("no temporary file could be written, so this takes more memory: set TMPDIR to a folder "
        "with room");
  if (arguments.anonymize) Anonymize(profile);
  return std::move(profile);
}

int ReportFile(const ReportArguments& arguments) {
  const Status status = LoadAndPrint(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
