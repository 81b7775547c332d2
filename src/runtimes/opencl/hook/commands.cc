#include "runtimes/opencl/hook/commands.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "kit/hook/lock.h"
#include "runtimes/opencl/hook/pending.h"
#include "runtimes/opencl/hook/queues.h"

namespace opline::opencl {
namespace {

struct KernelNames : std::unordered_map<cl_kernel, opline_id> {};

}  // namespace

Command::Command(cl_command_queue queue, opline_id name, cl_event* callers_event)
    : queue_(queue), callers_event_(callers_event) {
  if (opline_is_recording() == 0) return;
  const QueueNames names = NamesOf(queue);
  launch_ = {
      .size = sizeof(opline_launch), .name = name, .device = names.device, .queue = names.queue};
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
  if (succeeded && event_ != nullptr) return AddPending(queue_, event_, *launch_);
  if (event_ != nullptr) g_driver.clReleaseEvent(event_);
  launch_->name = 0;
  opline_report_launch(&*launch_);
}

opline_id KernelName(cl_kernel kernel) {
  {
    const hook::Shared<KernelNames> names;
    if (const auto found = names->find(kernel); found != names->end()) return found->second;
  }
  std::size_t size = 0;
  g_driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, nullptr, &size);
  std::string name(size, '\0');
  g_driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name.data(), nullptr);
  const opline_id id = opline_name(name.c_str());
  return (*hook::Shared<KernelNames>())[kernel] = id;
}

void ForgetKernelName(cl_kernel kernel) { hook::Shared<KernelNames>()->erase(kernel); }

}  // namespace opline::opencl
