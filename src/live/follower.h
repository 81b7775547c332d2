#pragma once

#include <string>

#include "base/files.h"
#include "collector/feed_protocol.h"

namespace opline::live {

// The receiving end of a running `record`'s feed.
class Follower {
 public:
  enum class State { kRunning, kEnded, kLost };

  // Of the `record` that writes this file.
  static Result<Follower> Connect(const std::string& file);
  explicit Follower(UniqueFd socket) : socket_(std::move(socket)) {}

  // Hands over what has come, without waiting.
  Status Read(const format::History::OnChange& on_change);
  // The same, but it waits for all that `record` held when this connected.
  Status CatchUp(const format::History::OnChange& on_change);

  int fd() const { return socket_.get(); }
  State state() const { return state_; }
  // 0 without --keep-last.
  Nanos keeps_last() const { return keeps_last_; }
  std::uint64_t skipped_chunks() const { return skipped_chunks_; }

 private:
  Status Take(const FeedMessage& message, const format::History::OnChange& on_change);

  UniqueFd socket_;
  std::string buffer_;
  State state_ = State::kRunning;
  Nanos keeps_last_{};
  std::uint64_t skipped_chunks_ = 0;
  bool has_caught_up_ = false;
};

}  // namespace opline::live
