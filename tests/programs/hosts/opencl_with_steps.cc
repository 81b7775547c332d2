// A runtime that marks its steps with the SDK, and leaves OpenCL and OpenMP to the hooks.
#include <opline/opline.hpp>

#include <thread>

#include "opencl_bench.h"

namespace {

// Five runs. Nothing waits until "readback", long after "first" and "second" have returned.
void RunModel(const Bench& bench, const char* name, const char* first_kernel) {
  const opline_id model = opline_add_model(name, "test", "1");
  const auto step = [&](std::uint32_t index, const char* layer) {
    return opline::AddStep(model, layer, "gpu", {opline::AddLayer(model, index, layer, "Op")});
  };
  const opline_id first = step(0, "first"), second = step(1, "second"),
                  readback = step(2, "readback");
  cl_command_queue queue = bench.Queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_kernel kernels[] = {bench.Kernel(first_kernel, bench.Buffer()),
                         bench.Kernel("light", bench.Buffer()),
                         bench.Kernel("light", bench.Buffer())};
  for (int run = 0; run < 5; ++run) {
    OPLINE_RUN(model);
    opline::StepScope current(first);
    const size_t local = 64;
    Launch(queue, kernels[0], nullptr, &local);
    current.Next(second);
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int i = 1; i <= 2; ++i) Launch(queue, kernels[i]);
    current.Next(readback);
    Check(clFinish(queue));
  }
}

}  // namespace

int main() {
  const Bench bench;
  std::thread other(RunModel, std::cref(bench), "other", "half_as_heavy");
  RunModel(bench, "main", "heavy");
  other.join();
  cl_command_queue queue = bench.Queue();
  Launch(queue, bench.Kernel("light", bench.Buffer()));
  Check(clFinish(queue));
}
