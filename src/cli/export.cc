#include <unistd.h>

#include <filesystem>

#include "analysis/anonymize.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "exporters/opline/recording.h"

namespace opline::cli {
namespace {

Status LoadAndExport(const ExportArguments& arguments) {
  const bool is_recording = arguments.format == kRecordingFormat;
  const bool to_standard_output = arguments.output.value_or("-") == "-";
  View view = arguments.source.view;
  view.format = arguments.format;
  if (is_recording && to_standard_output && isatty(STDOUT_FILENO) == 1)
    return Error{"a recording is not for a terminal", "add -o FILE"};
  if (is_recording && (view.report.selection.warmup || view.report.selection.phase))
    return Error{"--to opline converts the whole profile",
                 "give --warmup and --phase when you report on it"};
  if (to_standard_output && !is_recording) OPLINE_TRY(CheckDestination(view, STDOUT_FILENO));
  OPLINE_LET(profile, Load(arguments.source));
  if (arguments.anonymize) Anonymize(profile);
  const auto write = [&](int fd) {
    return is_recording ? WriteRecording(profile, fd) : PrintReport(profile, view, fd);
  };
  if (to_standard_output) return write(STDOUT_FILENO);
  const ModelFiles& others = arguments.source.model_files;
  for (const std::string& input :
       {arguments.source.file, others.original, others.optimized, others.layer_info}) {
    std::error_code ignored;
    if (!std::filesystem::equivalent(*arguments.output, input, ignored)) continue;
    return Error{input == arguments.source.file ? "-o names the profile itself"
                                                : "-o names one of the inputs",
                 "give the export a name of its own"};
  }
  OPLINE_LET(file, RecordingFile::Create(arguments.output));
  OPLINE_TRY(write(file.fd()));
  return file.Keep();
}

}  // namespace

int Export(const ExportArguments& arguments) {
  const Status status = LoadAndExport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
