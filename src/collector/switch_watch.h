#pragma once

#include <sys/types.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/perf_buffer.h"
#include "format/events.h"
#include "recorder/ring.h"

namespace opline {

// Why the kernel will not report context switches, if it will not.
const std::optional<std::string>& WhyNoSwitches();

// Learns from the kernel when the thread that writes a ring was preempted. Nothing of it runs in
// the recorded process.
class SwitchWatch {
 public:
  SwitchWatch(pid_t process, std::shared_ptr<recorder::Ring> ring)
      : process_(process), ring_(std::move(ring)) {}

  // Call it every few milliseconds, as the kernel's buffer is small.
  void Poll();
  // Puts a kStall among the ring's next events for each time that the thread was preempted.
  void InsertStalls(std::vector<format::Event>& events);
  pid_t thread() const { return thread_; }

 private:
  void ReadSwitches();

  pid_t process_;
  std::shared_ptr<recorder::Ring> ring_;
  pid_t thread_ = 0;
  PerfBuffer buffer_;
  std::optional<std::int64_t> preempted_at_ns_;
  std::deque<format::Event> stalls_;
  std::int64_t latest_ns_ = 0;  // A stream's times never step back.
};

}  // namespace opline
