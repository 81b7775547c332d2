#pragma once

#include <deque>
#include <list>
#include <string>

#include "base/files.h"
#include "collector/feed_protocol.h"
#include "recorder/drain.h"

namespace opline {

// Passes a drain's history on to other processes: `top`, `snapshot` and the monitor. It never waits
// for one, and does none of their work, so the rings are emptied whatever becomes of them.
class Feed {
 public:
  Feed(recorder::Drain& drain, std::uint32_t keep_last_ms);
  Feed(const Feed&) = delete;
  ~Feed() { drain_.Publish(nullptr); }

  // From now on, processes of our own user can follow the recording by its name.
  Status Listen(const std::string& file);
  void AddFollower(UniqueFd socket);
  // Call it every few milliseconds.
  void Serve();
  // After the drain's last flush. It waits a little for those who are still reading.
  void Finish();

 private:
  struct Follower {
    UniqueFd socket;
    std::string message;  // The one that is being sent.
    std::size_t sent = 0;
    std::deque<format::History::Change> queue{};
    std::size_t queued_bytes = 0;
    std::size_t most_bytes = SIZE_MAX;
    std::uint64_t skipped_chunks = 0;
    bool has_last_message = false;
  };

  void Accept();
  static void Enqueue(Follower& follower, const format::History::Change& change);
  // Returns whether the follower is still there, and has more to be told.
  bool Send(Follower& follower) const;

  recorder::Drain& drain_;
  std::uint32_t keep_last_ms_;
  UniqueFd listener_;
  Nanos accept_at_{};
  std::list<Follower> followers_;
  bool is_finished_ = false;
};

}  // namespace opline
