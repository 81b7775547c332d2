#include "kit/hook/shared_state.h"

namespace opline::hook {

constinit thread_local int g_locks_held = 0;
constinit thread_local JobThread g_job_thread;
constinit std::atomic<std::uint64_t> g_jobs_started = 0;

}  // namespace opline::hook
