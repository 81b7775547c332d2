#include "live/slow_run_snapshots.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/amounts.h"
#include "base/strings.h"
#include "base/time_of_day.h"
#include "live/snapshot.h"

namespace opline::live {

void SlowRunSnapshots::Consider(const Profile& profile, const Run& run) {
  const bool is_saved = run.begin + run.latency() <= saved_until_;
  if (run.latency() <= std::chrono::microseconds(options_.over_us) || is_saved) return;
  earliest_ = std::min(earliest_, run.begin);
  if (!pending_ || run.latency() > pending_->latency)
    pending_ = {run.begin, run.latency(), profile.models[run.model].name};
}

bool SlowRunSnapshots::IsStillThere(const Saved& file) {
  struct stat info {};
  return lstat(file.path.c_str(), &info) == 0 && info.st_ino == file.inode &&
         static_cast<std::uint64_t>(info.st_size) == file.bytes;
}

// One that the user has moved or changed is theirs.
void SlowRunSnapshots::RemoveOldest() {
  std::erase_if(saved_, [](const Saved& file) { return !IsStillThere(file); });
  std::uint64_t bytes = 0;
  for (const Saved& file : saved_) bytes += file.bytes;
  for (; saved_.size() > options_.most || bytes > options_.most_bytes; saved_.pop_front()) {
    unlink(saved_.front().path.c_str());
    bytes -= saved_.front().bytes;
  }
}

Result<std::string> SlowRunSnapshots::Save(const format::History& history) {
  const Pending run = std::exchange(pending_, std::nullopt).value_or(Pending());
  tried_at_ = MonotonicNow();
  earliest_ = Nanos::max();
  const std::string event = fmt::format("a run of '{}' took {}", run.model,
                                        DurationText(static_cast<double>(run.latency.count())));
  const auto failure = [&](const std::string& why) { return Error{event + ", but " + why}; };
  if (const std::uint64_t bytes = history.MostBytesWritten(); bytes > options_.most_bytes)
    return failure(fmt::format(
        "its snapshot of {} is over --max-snapshot-size; raise that, or shorten --keep-last",
        RateText(static_cast<double>(bytes), "B")));
  const std::string when = UtcText(run.begin + EpochOffset(), kTimeInFileName);
  const std::filesystem::path path =
      recording_.parent_path() / fmt::format("{}-slow-{}.opline", recording_.stem().string(), when);
  Result<OutputFile> file = OutputFile::Create(path, OutputFile::Replaces::kNothing);
  if (!file) return failure(file.error().what);
  if (const Status written = WriteSnapshot(history, run.begin, *file); !written)
    return failure(written.error().what);
  saved_until_ = history.flushed_at();
  struct stat info {};
  fstat(file->fd(), &info);
  saved_.push_back({std::filesystem::absolute(file->name()), info.st_ino,
                    static_cast<std::uint64_t>(info.st_size)});
  RemoveOldest();
  return event + "; to see why: opline report " +
         ShellWord(saved_.empty() ? file->name() : saved_.back().path.string());
}

}  // namespace opline::live
