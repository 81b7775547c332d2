#include "hooks/opencl/commands.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>
#include <unordered_map>

#include "hooks/loader/lock.h"
#include "hooks/opencl/queues.h"

namespace opline::hooks::opencl {
namespace {

struct KernelNames : std::unordered_map<cl_kernel, opline_id> {};

constinit std::atomic<std::int64_t> g_unreported = 0;

// A driver may call back a little after clFinish has returned, and the program may be leaving by
// then. Registered after the driver was loaded, this runs before the driver's own clean-up.
void AwaitReportsAtExit() {
  static constinit std::atomic_flag registered;
  if (registered.test() || registered.test_and_set()) return;
  pthread_atfork(nullptr, nullptr, [] { g_unreported = 0; });
  std::atexit([] {
    constexpr int kMostMilliseconds = 200;
    for (int waited = 0; waited < kMostMilliseconds && g_unreported > 0; ++waited) usleep(1000);
  });
}

// A command that failed or has no times stays unreported, and the report counts it.
void OnComplete(cl_event event, cl_int status, void* context) {
  const std::unique_ptr<opline_launch> launch(static_cast<opline_launch*>(context));
  const auto read = [&](cl_profiling_info what, std::int64_t& time) {
    return g_driver.clGetEventProfilingInfo(event, what, sizeof(time), &time, nullptr) ==
           CL_SUCCESS;
  };
  if (status == CL_COMPLETE && read(CL_PROFILING_COMMAND_START, launch->begin_ns) &&
      read(CL_PROFILING_COMMAND_END, launch->end_ns)) {
    read(CL_PROFILING_COMMAND_QUEUED, launch->queued_ns);
    read(CL_PROFILING_COMMAND_SUBMIT, launch->submitted_ns);
    opline_report_launch(launch.get());
  }
  g_driver.clReleaseEvent(event);
  --g_unreported;
}

}  // namespace

Command::Command(cl_command_queue queue, opline_id name, cl_event* callers_event)
    : callers_event_(callers_event) {
  if (opline_is_recording() == 0) return;
  const QueueNames names = NamesOf(queue);
  launch_ = std::make_unique<opline_launch>(opline_launch{
      .size = sizeof(opline_launch), .name = name, .device = names.device, .queue = names.queue});
  launch_->token = opline_expect_launch();
}

void Command::SetSize(cl_uint dimensions, const size_t* global, const size_t* local) {
  if (!launch_ || dimensions > 3) return;
  if (global != nullptr) std::copy_n(global, dimensions, launch_->global_size);
  if (local != nullptr) std::copy_n(local, dimensions, launch_->local_size);
}

void Command::Enqueued(bool succeeded) {
  if (!launch_) return;
  if (event_ != nullptr && callers_event_ != nullptr) {
    *callers_event_ = event_;
    g_driver.clRetainEvent(event_);
  }
  if (succeeded && event_ != nullptr) {
    AwaitReportsAtExit();
    ++g_unreported;
    opline_launch* launch = launch_.release();
    if (g_driver.clSetEventCallback(event_, CL_COMPLETE, OnComplete, launch) != CL_SUCCESS)
      OnComplete(event_, CL_INVALID_EVENT, launch);
    return;
  }
  if (event_ != nullptr) g_driver.clReleaseEvent(event_);
  launch_->name = 0;
  opline_report_launch(launch_.get());
}

opline_id KernelName(cl_kernel kernel) {
  {
    const Shared<KernelNames> names;
    if (const auto found = names->find(kernel); found != names->end()) return found->second;
  }
  std::size_t size = 0;
  g_driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, nullptr, &size);
  std::string name(size, '\0');
  g_driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name.data(), nullptr);
  const opline_id id = opline_name(name.c_str());
  return (*Shared<KernelNames>())[kernel] = id;
}

void ForgetKernelName(cl_kernel kernel) { Shared<KernelNames>()->erase(kernel); }

}  // namespace opline::hooks::opencl
