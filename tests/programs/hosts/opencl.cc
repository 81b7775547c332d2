// An OpenCL program that knows nothing of opline. It prints all that it can see of its queues.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "opencl_bench.h"

namespace {

void PrintProperties(cl_command_queue queue) {
  cl_command_queue_properties flags = 0;
  std::array<cl_queue_properties, 8> list{};
  size_t bytes = 0;
  Check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, nullptr));
  const cl_int status =
      clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list.data(), &bytes);
  std::printf("flags %lu, list %d %zu: %lu %lu\n", flags, status, bytes, list[0], list[1]);
}

void PrintProfilingStatus(cl_event event) {
  cl_ulong time = 0;
  Check(clWaitForEvents(1, &event));
  std::printf("profiling %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END,
                                                        sizeof(time), &time, nullptr));
  Check(clReleaseEvent(event));
}

// Ten rounds of three light kernels, one heavy and two half as heavy.
void Rounds(const Bench& bench) {
  cl_command_queue first = bench.Queue();
  cl_command_queue second =
      clCreateCommandQueueWithProperties(bench.context, bench.device, nullptr, nullptr);
  cl_mem buffer = bench.Buffer();
  std::vector<float> data(Bench::kItems);
  Check(clEnqueueWriteBuffer(first, buffer, CL_TRUE, 0, Bench::kBytes, data.data(), 0, nullptr,
                             nullptr));
  for (int round = 0; round < 10; ++round) {
    constexpr size_t kGroup = 64;
    // Each is made anew, so that they take turns at one address.
    const auto launch = [&](cl_command_queue queue, const char* name, cl_event* event = nullptr) {
      cl_kernel kernel = bench.Kernel(name, buffer);
      Launch(queue, kernel, event, &kGroup);
      Check(clReleaseKernel(kernel));
    };
    cl_event event = nullptr;
    for (int i = 0; i < 3; ++i) launch(first, "light");
    launch(first, "heavy", &event);
    PrintProfilingStatus(event);
    for (int i = 0; i < 2; ++i) launch(second, "half_as_heavy");
    Check(clFinish(second));
  }
  Check(clEnqueueReadBuffer(first, buffer, CL_TRUE, 0, Bench::kBytes, data.data(), 0, nullptr,
                            nullptr));
  std::printf("result %f\n", data[0]);
  PrintProperties(first);
  PrintProperties(second);
  Check(clReleaseMemObject(buffer));
}

// Prints the device's own time for one kernel last.
void OwnProfiling(const Bench& bench) {
  cl_kernel kernel = bench.Kernel("heavy", bench.Buffer());
  cl_event event = nullptr;
  for (const cl_queue_properties flags :
       {CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE}) {
    const std::array<cl_queue_properties, 3> list = {CL_QUEUE_PROPERTIES, flags, 0};
    cl_command_queue queue =
        clCreateCommandQueueWithProperties(bench.context, bench.device, list.data(), nullptr);
    PrintProperties(queue);
    std::printf("bad launch %d\n", clEnqueueNDRangeKernel(queue, kernel, 0, nullptr, nullptr,
                                                          nullptr, 0, nullptr, &event));
    if (flags == CL_QUEUE_PROFILING_ENABLE) Launch(queue, kernel, &event);
  }
  cl_ulong begin = 0, end = 0;
  Check(clWaitForEvents(1, &event));
  Check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(begin), &begin, nullptr));
  Check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, nullptr));
  std::printf("%lu\n", end - begin);
}

// Four threads launch 200 kernels each into one out-of-order queue.
void Threads(const Bench& bench) {
  cl_command_queue queue = bench.Queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([queue, kernel = bench.Kernel("light", bench.Buffer())] {
      for (int launch = 0; launch < 200; ++launch) Launch(queue, kernel);
      Check(clFinish(queue));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// The peak is 1 + 2 + 4 MiB, and the first 1 MiB is never released.
void Memory(const Bench& bench) {
  constexpr size_t kMebibyte = 1 << 20;
  cl_mem leaked = bench.Buffer(kMebibyte);
  Check(clRetainMemObject(leaked));
  Check(clReleaseMemObject(leaked));
  cl_mem whole = bench.Buffer(2 * kMebibyte);
  const cl_buffer_region region = {0, kMebibyte};
  cl_mem part =
      clCreateSubBuffer(whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  Check(clReleaseMemObject(whole));
  Check(clReleaseMemObject(bench.Buffer(4 * kMebibyte)));
  Check(clReleaseMemObject(part));
  Check(clReleaseMemObject(bench.Buffer(5 * kMebibyte)));
}

// One kernel finishes, and another never starts.
void Unfinished(const Bench& bench) {
  cl_command_queue queue = bench.Queue();
  cl_kernel kernel = bench.Kernel("light", bench.Buffer());
  Launch(queue, kernel);
  Check(clFinish(queue));
  cl_event never = clCreateUserEvent(bench.context, nullptr);
  Check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &Bench::kItems, nullptr, 1, &never,
                               nullptr));
}

// It never waits, and leaves without a goodbye.
void Polls(const Bench& bench) {
  cl_command_queue queue = bench.Queue();
  cl_event event = nullptr;
  Launch(queue, bench.Kernel("light", bench.Buffer()), &event);
  Check(clFlush(queue));
  for (cl_int state = CL_QUEUED; state != CL_COMPLETE;)
    Check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr));
  std::_Exit(0);
}

// As programs do that load OpenCL only if it is there.
void LookedUp(const Bench& bench) {
  const auto enqueue = reinterpret_cast<decltype(&clEnqueueNDRangeKernel)>(
      dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueNDRangeKernel"));
  cl_command_queue queue = bench.Queue();
  Check(enqueue(queue, bench.Kernel("light", bench.Buffer()), 1, nullptr, &Bench::kItems, nullptr,
                0, nullptr, nullptr));
  Check(clFinish(queue));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)(const Bench&)> scenarios = {
      {"rounds", Rounds}, {"own-profiling", OwnProfiling}, {"threads", Threads},
      {"memory", Memory}, {"unfinished", Unfinished},      {"looked-up", LookedUp},
      {"polls", Polls}};
  scenarios.at(argv[1])(Bench());
  return 0;
}
