// Small programs that use the SDK, chosen by the first argument.
#include <opline/opline.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

long long Now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

void Spin(long long nanoseconds) {
  for (const long long end = Now() + nanoseconds; Now() < end;) {
  }
}

struct Net {
  explicit Net(const char* name = "net") : model(opline_add_model(name, "toy", "1.0")) {
    const opline_id relu = Layer(8, "block/relu", "Relu");
    const opline_id conv = Layer(7, "block/conv", "Conv");
    fused = Step("conv_relu", {relu, conv}, 0);
    reorder = Step("reorder", {conv}, OPLINE_STEP_INSERTED);
    loose = Step("loose", {}, 0);
  }

  opline_id Layer(uint32_t index, const char* name, const char* type) const {
    const int64_t shape[] = {1, -1, 8};
    const opline_tensor output = {name, "float32", shape, 3};
    const opline_attribute attribute = {"stride", "2"};
    const opline_layer_info info = {sizeof(info), name, type,    index, 0, &attribute, 1,
                                    nullptr,      0,    &output, 1};
    return opline_add_layer(model, &info);
  }

  opline_id Step(const char* name, const std::vector<opline_id>& layers, uint32_t flags) const {
    const opline_step_info info = {sizeof(info),  name,          name, "toy",
                                   layers.data(), layers.size(), flags};
    return opline_add_step(model, &info);
  }

  void Run(opline_id phase = 0, long long work = 1000) const {
    const opline::RunScope run(model, phase);
    opline::StepScope step(reorder);
    step.Next(fused);
    Spin(work);
    step.Next(loose);
  }

  opline_id model;
  opline_id fused = 0;
  opline_id reorder = 0;
  opline_id loose = 0;
};

void Plain() {
  const Net net;
  for (int i = 0; i < 5; ++i) net.Run();
}

// Prints the monotonic clock's view from just inside and just outside one run.
void Clock() {
  const Net net;
  net.Run();
  const long long before = Now();
  opline_run_begin(net.model, 0, 0);
  const long long first = Now();
  Spin(120'000'000);  // Across several flushes.
  const long long last = Now();
  opline_run_end(net.model);
  std::printf("%lld %lld\n", last - first, Now() - before);
}

void Killed() {
  const Net net;
  for (int i = 0; i < 100; ++i) net.Run();
  const opline::RunScope run(net.model);
  const opline::StepScope step(net.fused);
  std::raise(SIGKILL);
}

void Flood() {
  const Net net;
  // With the collector stopped, nothing leaves the ring.
  kill(getppid(), SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (int i = 0; i < 1000; ++i) net.Run(0, 0);
  kill(getppid(), SIGCONT);
}

void TwoModels() {
  const Net small("small");
  const Net large("large");
  small.Run();
  large.Run(opline_phase("prefill"), 50'000'000);
  large.Run(opline_phase("decode"), 50'000'000);
}

void Forks() {
  const Net net;
  net.Run();
  if (fork() == 0) {
    net.Run();
    net.Run();
    _exit(0);
  }
  wait(nullptr);
}

void Parallel() {
  const Net net;
  const opline::RunScope run(net.model);
  const opline::StepScope step(net.loose);
  std::thread([&] {
    const opline::StepScope inner(net.fused);
    Spin(1'000'000);
  }).join();
}

void Reported() {
  const Net net;
  const opline_timed_step steps[] = {
      {net.loose, 1100, 1700}, {net.fused, 1200, 1450}, {net.reorder, 1700, 1790}};
  opline_report_run(net.model, 0, 0, 1000, 2000, steps, 3);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> scenarios = {
      {"plain", Plain},          {"clock", Clock}, {"killed", Killed},     {"flood", Flood},
      {"two-models", TwoModels}, {"forks", Forks}, {"parallel", Parallel}, {"reported", Reported}};
  if (argc < 2) return 2;
  scenarios.at(argv[1])();
  return 0;
}
