#include <unistd.h>

#include "cli/console.h"
#include "cli/verbs.h"
#include "exporters/opline/recording.h"

namespace opline::cli {
namespace {

std::vector<std::string> InputFiles(const ReportArguments& source) {
  std::vector<std::string> files = {source.file == "-" ? "/dev/stdin" : source.file,
                                    source.model_files.layer_info};
  for (const std::string& model : {source.model_files.original, source.model_files.optimized}) {
    for (std::string& file : FilesOfModel(model)) files.push_back(std::move(file));
  }
  return files;
}

Status LoadAndExport(const ExportArguments& arguments) {
  const bool is_recording = arguments.format == kRecordingFormat;
  const bool to_standard_output = arguments.output.value_or("-") == "-";
  View view = arguments.source.view;
  view.format = arguments.format;
  if (is_recording && (view.report.selection.warmup || view.report.selection.phase ||
                       view.report.selection.process))
    return Error{"--to opline converts the whole profile",
                 "give --warmup, --phase and --process when you report on it"};
  OPLINE_LET(file,
             OutputFile::Create(to_standard_output ? "/proc/self/fd/1" : arguments.output,
                                OutputFile::Replaces::kAnyFile, InputFiles(arguments.source)));
  if (is_recording && isatty(file.fd()) == 1)
    return Error{"a recording is not for a terminal", "add -o FILE"};
  if (!is_recording) OPLINE_TRY(CheckDestination(view, file.fd()));
  OPLINE_LET(profile, Load(arguments.source));
  OPLINE_TRY(is_recording ? WriteRecording(profile, file.fd())
                          : PrintReport(profile, view, file.fd()));
  OPLINE_TRY(file.Keep());
  return file.Finish();
}

}  // namespace

int Export(const ExportArguments& arguments) {
  const Status status = LoadAndExport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
