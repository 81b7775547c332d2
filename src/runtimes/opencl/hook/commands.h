#pragma once

#include <opline/opline.hpp>

#include <cstdint>
#include <optional>

#include "runtimes/opencl/hook/driver.h"

namespace opline::opencl {

// One command on its way into a queue. It always gets an event, whose times are recorded once it
// is complete.
class Command {
 public:
  // It records nothing while recording is off.
  Command(cl_command_queue queue, opline_id name, cl_event* callers_event);

  void SetSize(cl_uint dimensions, const size_t* global, const size_t* local);
  void SetBytes(std::uint64_t bytes) {
    if (launch_) launch_->bytes = bytes;
  }
  // What to give the driver in place of the caller's.
  cl_event* event() { return launch_ ? &event_ : callers_event_; }
  // Call it once the driver has returned.
  void Enqueued(bool succeeded);

 private:
  cl_command_queue queue_;
  cl_event* callers_event_;
  cl_event event_ = nullptr;
  std::optional<opline_launch> launch_;
};

opline_id KernelName(cl_kernel kernel);
// For a new kernel, which may have the address of an old one.
void ForgetKernelName(cl_kernel kernel);

}  // namespace opline::opencl
