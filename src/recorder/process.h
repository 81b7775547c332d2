#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/files.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "recorder/ring.h"

namespace opline::recorder {

// False when no collector listens, which the first event finds out.
extern std::atomic<bool> g_may_record;
// Initial-exec: the general model calls into the dynamic loader on every access.
extern constinit thread_local RingWriter g_thread_writer __attribute__((tls_model("initial-exec")));

// The recorder's state for this process: its line to the collector, and its rings.
class Process {
 public:
  static Process& Get();

  std::uint32_t NewId() { return next_id_.fetch_add(1, std::memory_order_relaxed); }
  std::uint32_t PhaseId(const std::string& name);
  void Describe(const format::Descriptions& descriptions);
  void Report(std::vector<format::Event> events);
  // Gives the calling thread a ring. False if it cannot record.
  bool AttachThread();

 private:
  Process();
  void DescribeLocked(const format::Descriptions& descriptions);
  bool Connect();
  bool Send(char type, std::string_view payload, int fd = -1);
  bool OwnsSocket() const;
  Ring* TakeRing();
  void DetachThread(Ring* ring);
  void ResetInForkedChild();

  std::string address_;
  std::uint64_t ring_records_ = kDefaultRingRecords;
  std::atomic<std::uint32_t> next_id_ = 1;
  pthread_key_t thread_exit_key_{};

  std::mutex mutex_;
  UniqueFd socket_;
  ino_t socket_inode_ = 0;
  // Kept because the process connects only at its first event, and a forked child does so anew.
  std::vector<std::string> descriptions_;
  std::map<std::string, std::uint32_t> phases_;
  std::deque<Ring> rings_;
  std::vector<Ring*> idle_rings_;
  std::uint32_t reported_blocks_ = 0;
};

}  // namespace opline::recorder
