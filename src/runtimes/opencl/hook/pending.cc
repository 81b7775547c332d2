#include "runtimes/opencl/hook/pending.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <utility>

#include "kit/hook/lock.h"
#include "kit/hook/redirect.h"

namespace opline::opencl {
namespace {

struct Command {
  cl_event event;
  opline_launch launch;
};
using Commands = std::map<cl_command_queue, std::deque<Command>>;

constexpr std::size_t kLookEvery = 64;

struct Pending {
  Commands commands;
  std::size_t added = 0;
  std::size_t full_look_at = 16 * kLookEvery;
};

// A command that failed or has no times stays unreported, and the report counts it.
bool ReportIfFinished(Command& command) {
  cl_int status = CL_INVALID_EVENT;
  g_driver.clGetEventInfo(command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
                          nullptr);
  if (status > CL_COMPLETE) return false;
  const auto read = [&](cl_profiling_info what, std::int64_t& time) {
    return g_driver.clGetEventProfilingInfo(command.event, what, sizeof(time), &time, nullptr) ==
           CL_SUCCESS;
  };
  opline_launch& launch = command.launch;
  if (status == CL_COMPLETE && read(CL_PROFILING_COMMAND_START, launch.begin_ns) &&
      read(CL_PROFILING_COMMAND_END, launch.end_ns)) {
    read(CL_PROFILING_COMMAND_QUEUED, launch.queued_ns);
    read(CL_PROFILING_COMMAND_SUBMIT, launch.submitted_ns);
    opline_report_launch(&launch);
  }
  g_driver.clReleaseEvent(command.event);
  return true;
}

// Unless `fully`, it stops at each queue's first unfinished command. In an out-of-order queue that
// may hold up later ones for good.
void Look(bool fully) {
  Commands taken = std::exchange(hook::Shared<Pending>()->commands, {});
  std::size_t left = 0;
  for (auto& [queue, commands] : taken) {
    while (!commands.empty() && ReportIfFinished(commands.front())) commands.pop_front();
    if (fully)
      commands.erase(std::remove_if(commands.begin(), commands.end(), ReportIfFinished),
                     commands.end());
    left += commands.size();
  }
  std::erase_if(taken, [](const auto& entry) { return entry.second.empty(); });
  const hook::Shared<Pending> pending;
  for (const auto& [queue, newer] : pending->commands)
    taken[queue].insert(taken[queue].end(), newer.begin(), newer.end());
  pending->commands = std::move(taken);
  if (fully) pending->full_look_at = pending->added + std::max(left, 16 * kLookEvery);
}

// Registered after the driver was loaded, this runs before the driver's own clean-up.
void LookAtExit() {
  hook::KeepLoaded(reinterpret_cast<void*>(g_driver.clGetEventInfo));
  pthread_atfork(nullptr, nullptr, [] { hook::Shared<Pending>()->commands.clear(); });
  std::atexit([] { Look(true); });
}

}  // namespace

void AddPending(cl_command_queue queue, cl_event event, const opline_launch& launch) {
  std::size_t added = 0;
  bool fully = false;
  {
    const hook::Shared<Pending> pending;
    pending->commands[queue].push_back({event, launch});
    added = ++pending->added;
    fully = added >= pending->full_look_at;
  }
  if (added == 1) LookAtExit();
  if (added % kLookEvery == 0) Look(fully);
}

void ReportFinished() { Look(false); }

}  // namespace opline::opencl
