#pragma once

#include <functional>
#include <span>
#include <vector>

#include "live/follower.h"
#include "live/model_names.h"
#include "replay/live_recording.h"

namespace opline::live {

// Ties a profile's steps to layers.
using LinkProfile = std::function<Status(Profile& profile)>;

// The runs of a running `record`, as linked profiles.
class LiveRuns {
 public:
  // A run is taken this long after its end. Its kernels and its process's load have come by then.
  static constexpr Nanos kLag = std::chrono::milliseconds(1500);

  LiveRuns(Follower follower, LinkProfile link)
      : follower_(std::move(follower)), link_(std::move(link)) {}

  Status Receive();
  Status CatchUp();
  // Those that have become due since the last call. Once the program has ended, that is all.
  std::vector<replay::EndedRun> TakeDue();
  // All runs that ended by this time have been taken.
  Nanos taken_until() const { return taken_until_; }
  // Every run that succeeded counts in it, unless it was marked as warm-up.
  Result<replay::LiveRecording::Excerpt> Read(std::span<const replay::EndedRun> runs);

  const Follower& follower() const { return follower_; }
  replay::LiveRecording& recording() { return recording_; }

 private:
  Follower follower_;
  LinkProfile link_;
  replay::LiveRecording recording_;
  ModelNames names_;
  Nanos taken_until_{};
};

}  // namespace opline::live
