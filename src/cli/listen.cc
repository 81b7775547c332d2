#include <fmt/core.h>
#include <unistd.h>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/verbs.h"

namespace opline::cli {
namespace {

Status ListenAndReport(const ListenArguments& arguments) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  const RuntimeInfo& runtime = ServedRuntime();
  OPLINE_LET(file, CreateRecording(arguments.output, std::string(runtime.name), {}));
  const int report_fd = file.goes_to(STDOUT_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
  OPLINE_LET(heard, RecordClients(*runtime.server, arguments.listen, file, [&] {
               Say(fmt::format("listening for {} programs; Ctrl-C ends it", runtime.title));
             }));
  OPLINE_TRY(file.Finish());
  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, file.name()));
  if (!heard) {
    for (const std::string& warning : profile.warnings) Warn(warning);
    Warn(fmt::format(
        "no program connected: start it after this, in the same network namespace, with {} or {}=1",
        runtime.server->client_option, runtime.server->sdk_variable));
    return {};
  }
  OPLINE_TRY(PrintReport(profile, arguments.view, report_fd));
  if (file.kept()) Say("saved; to see it again: opline report " + ShellWord(file.name()));
  return {};
}

}  // namespace

int Listen(const ListenArguments& arguments) {
  const Status status = ListenAndReport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
