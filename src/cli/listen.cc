#include <fmt/core.h>
#include <unistd.h>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/verbs.h"

namespace opline::cli {
namespace {

Status ListenAndReport(const ListenArguments& arguments) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  const std::string path = arguments.output.value_or(fmt::format("armnn-{}.opline", getpid()));
  OPLINE_LET(file, RecordingFile::Create(path));
  OPLINE_LET(heard, ListenToArmNn(arguments.listen, file,
                                  [] { Say("listening for Arm NN programs; Ctrl-C ends it"); }));
  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, path));
  if (!heard) {
    for (const std::string& warning : profile.warnings) Warn(warning);
    Warn(
        "no program connected: start it after this, in the same network namespace, with "
        "m_EnableProfiling or OPLINE_ARMNN=1");
    return {};
  }
  OPLINE_TRY(PrintReport(profile, arguments.view, STDOUT_FILENO));
  if (file.kept()) Say("saved; to see it again: opline report " + ShellWord(path));
  return {};
}

}  // namespace

int Listen(const ListenArguments& arguments) {
  const Status status = ListenAndReport(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
