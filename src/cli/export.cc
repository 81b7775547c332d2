#include <unistd.h>

#include <filesystem>

#include "cli/console.h"
#include "cli/verbs.h"

namespace opline::cli {
namespace {

Status LoadAndExport(const ExportArguments& arguments) {
  OPLINE_LET(profile, Load(arguments.source));
  View view = arguments.source.view;
  view.format = arguments.format;
  if (!arguments.output || *arguments.output == "-")
    return PrintReport(profile, view, STDOUT_FILENO);
  std::error_code ignored;
  if (std::filesystem::equivalent(*arguments.output, arguments.source.file, ignored))
    return Error{"-o names the profile itself", "give the export a name of its own"};
  OPLINE_LET(file, RecordingFile::Create(arguments.output));
  OPLINE_TRY(PrintReport(profile, view, file.fd()));
  return file.Keep();
}

}  // namespace

int Export(const ExportArguments& arguments) {
  const Status status = LoadAndExport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
