#pragma once

#include <opline/opline.h>

#include "runtimes/opencl/hook/driver.h"

// Every queue gets profiling, and the program is never shown what it did not ask for.
namespace opline::opencl {

struct QueueNames {
  opline_id device;
  opline_id queue;
};
QueueNames NamesOf(cl_command_queue queue);

cl_command_queue CreateQueue(cl_context context, cl_device_id device,
                             cl_command_queue_properties flags, cl_int* error);
cl_command_queue CreateQueueWithProperties(cl_context context, cl_device_id device,
                                           const cl_queue_properties* properties, cl_int* error);
cl_int GetQueueInfo(cl_command_queue queue, cl_command_queue_info what, size_t size, void* value,
                    size_t* size_out);
cl_int GetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size, void* value,
                             size_t* size_out);

}  // namespace opline::opencl
