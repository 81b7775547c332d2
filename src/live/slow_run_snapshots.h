#pragma once

#include <sys/types.h>

#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "format/history.h"
#include "profile/profile.h"

namespace opline::live {

struct SnapshotOptions {
  std::uint32_t over_us = 0;  // 0 takes none.
  std::size_t most = 20;
  std::uint64_t most_bytes = 1'000'000'000;  // Of all together.
};

// Saves what surrounds each slow run beside the recording, and removes the oldest of those files
// when there are too many.
class SlowRunSnapshots {
 public:
  SlowRunSnapshots(const SnapshotOptions& options, std::filesystem::path recording)
      : options_(options), recording_(std::move(recording)) {}

  void Consider(const Profile& profile, const Run& run);
  // Of the slow runs that wait to be saved.
  Nanos earliest_begin() const { return earliest_; }
  // `pause` is the least time from one to the next, so that a bad minute takes only a few.
  bool IsDue(Nanos pause) const { return pending_ && MonotonicNow() - tried_at_ >= pause; }
  // Returns what to tell the user.
  Result<std::string> Save(const format::History& history);

 private:
  struct Pending {
    Nanos begin;
    Nanos latency;
    std::string model;
  };
  struct Saved {
    std::filesystem::path path;
    ino_t inode;
    std::uint64_t bytes;
  };

  static bool IsStillThere(const Saved& file);
  void RemoveOldest();

  SnapshotOptions options_;
  std::filesystem::path recording_;
  std::optional<Pending> pending_;  // The slowest.
  Nanos earliest_ = Nanos::max();
  Nanos tried_at_ = Nanos::min() / 2;
  Nanos saved_until_{};
  std::deque<Saved> saved_;
};

}  // namespace opline::live
