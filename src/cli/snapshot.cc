#include <fmt/core.h>

#include <csignal>

#include "base/strings.h"
#include "base/time_of_day.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "live/follower.h"
#include "live/snapshot.h"

namespace opline::cli {
namespace {

Result<OutputFile> CreateSnapshot(const SnapshotArguments& arguments) {
  if (!arguments.output) {
    return OutputFile::Create(
        fmt::format("{}-{}.opline", std::filesystem::path(arguments.file).stem().string(),
                    UtcText(SinceEpoch(), kTimeInFileName)),
        OutputFile::Replaces::kNothing);
  }
  if (const auto ours = FeedAddressOf(*arguments.output), its = FeedAddressOf(arguments.file);
      ours && its && *ours == *its)
    return Error{fmt::format("-o names '{}', which 'opline record' will replace when it ends",
                             *arguments.output),
                 "give the snapshot a name of its own"};
  return OutputFile::Create(arguments.output, OutputFile::Replaces::kRecordings);
}

Status TakeSnapshot(const SnapshotArguments& arguments) {
  OPLINE_LET(file, CreateSnapshot(arguments));
  format::History history;
  {
    OPLINE_LET(follower, live::Follower::Connect(arguments.file));
    OPLINE_TRY(
        follower.CatchUp([&](const format::History::Change& change) { history.Apply(change); }));
    if (follower.keeps_last() == Nanos(0))
      return Error{
          fmt::format("'{}' is being recorded without --keep-last, so all of it is in the file",
                      arguments.file),
          "read it as it grows: opline report " + ShellWord(arguments.file)};
  }
  if (history.event_bytes() == 0)
    return Error{"nothing was recorded in the time that --keep-last keeps",
                 "try again when the program has run a model"};
  std::signal(SIGPIPE, SIG_IGN);
  OPLINE_TRY(live::WriteSnapshot(history, std::nullopt, file));
  if (file.kept()) Say("saved; to see it: opline report " + ShellWord(file.name()));
  return {};
}

}  // namespace

int Snapshot(const SnapshotArguments& arguments) {
  const Status status = TakeSnapshot(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
