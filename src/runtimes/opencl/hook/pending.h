#pragma once

#include <opline/opline.h>

#include "runtimes/opencl/hook/driver.h"

// The commands whose times have not been read yet. They are read on the program's own threads:
// after it has waited, now and then as it enqueues, and at exit. Asking the driver to call back for
// each would cost several times as much, and on the driver's threads, between kernels.
namespace opline::opencl {

// It takes over one reference to the event.
void AddPending(cl_command_queue queue, cl_event event, const opline_launch& launch);
void ReportFinished();

}  // namespace opline::opencl
