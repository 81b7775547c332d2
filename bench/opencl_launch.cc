// What the OpenCL layer adds to the launch of a one-item kernel, waiting for it included.
//
//   opline record -- opencl_launch
//
// The other side of each round calls the driver's own table, past the loader and so past the layer,
// with a queue that has no profiling.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <fmt/core.h>

#include "analysis/statistics.h"
#include "base/units.h"

namespace opline {
namespace {

constexpr int kRounds = 400;
constexpr int kLaunches = 200;
constexpr double kTargetNs = 1000;

struct Side {
  decltype(&clEnqueueNDRangeKernel) enqueue;
  decltype(&clFinish) finish;
  cl_command_queue queue;

  double NanosPerLaunch(cl_kernel kernel) const {
    constexpr size_t kOne = 1;
    const Nanos begin = MonotonicNow();
    for (int i = 0; i < kLaunches; ++i)
      enqueue(queue, kernel, 1, nullptr, &kOne, nullptr, 0, nullptr, nullptr);
    finish(queue);
    return static_cast<double>((MonotonicNow() - begin).count()) / kLaunches;
  }
};

int Benchmark() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
    fmt::print(stderr, "there is no OpenCL device\n");
    return 1;
  }
  const char* source = "kernel void nothing() {}";
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "nothing", nullptr);
  const cl_icd_dispatch& driver = **reinterpret_cast<cl_icd_dispatch**>(context);
  const Side layer{clEnqueueNDRangeKernel, clFinish,
                   clCreateCommandQueueWithProperties(context, device, nullptr, nullptr)};
  const Side bare{driver.clEnqueueNDRangeKernel, driver.clFinish,
                  driver.clCreateCommandQueueWithProperties(context, device, nullptr, nullptr)};

  std::vector<double> plain, added;
  for (int round = 0; round < kRounds; ++round) {
    const double before = round % 2 == 0 ? bare.NanosPerLaunch(kernel) : 0;
    const double with_layer = layer.NanosPerLaunch(kernel);
    plain.push_back(round % 2 == 0 ? before : bare.NanosPerLaunch(kernel));
    added.push_back(with_layer - plain.back());
  }
  const double median = Summarize(added)->median;
  const Interval interval = MedianInterval(added).value_or(Interval());
  fmt::print("  {:.0f} ns ({:.0f} to {:.0f}) on top of {:.0f} ns  target {:.0f} ns: {}\n", median,
             interval.low, interval.high, Summarize(plain)->median, kTargetNs,
             median <= kTargetNs ? "met" : "MISSED");
  return 0;
}

}  // namespace
}  // namespace opline

int main() { return opline::Benchmark(); }
