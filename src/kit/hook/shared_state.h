#pragma once

#include <opline/opline.h>

#include <atomic>
#include <cstdint>

// What all the hooks of a process must see alike. Each hook is a module with its own copy of the
// kit, so these lie in a shared library that every module needs.
namespace opline::hook {

class Job;

// One pool may run inside another: OpenCV's and ggml's are often OpenMP's.
struct JobThread {
  Job* job = nullptr;  // That it has handed out, or is working on.
  bool works = false;
  std::uint64_t seated_in = 0;
  opline_worker* seat = nullptr;
  bool waits = false;
  bool ignores = false;
  std::uint32_t id = 0;
};

#pragma GCC visibility push(default)
// A signal handler that interrupts one hook may call into another.
extern constinit thread_local int g_locks_held;
extern constinit thread_local JobThread g_job_thread;
extern constinit std::atomic<std::uint64_t> g_jobs_started;
#pragma GCC visibility pop

}  // namespace opline::hook
