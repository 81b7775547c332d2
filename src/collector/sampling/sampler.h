#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/perf_buffer.h"
#include "collector/sampling/code_sites.h"
#include "format/events.h"

namespace opline::sampling {

// Samples where the threads of one process are. The kernel interrupts them, and no signal reaches
// the program.
class Sampler {
 public:
  Sampler(pid_t process, std::uint32_t hertz, CodeSites& sites)
      : process_(process), hertz_(hertz), code_(process, sites) {}

  // The kCodeSample events since the last call, in order of time. Call it every few milliseconds.
  std::vector<format::Event> Read();
  // Why some thread could not be sampled, if that happened.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void FindThreads();

  pid_t process_;
  std::uint32_t hertz_;
  ProcessCode code_;
  std::map<pid_t, PerfBuffer> threads_;
  Nanos find_threads_at_{};
  std::vector<format::Event> held_back_;
  std::int64_t latest_ns_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace opline::sampling
