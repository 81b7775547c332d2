// A service that does what each line of its input says, and then answers with a line.
#include <ctime>
#include <functional>
#include <iostream>
#include <mutex>

#include "scenario.h"

namespace {

// Unlike Spin, it takes longer when it is preempted.
void Compute(long long microseconds) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000LL + time.tv_nsec / 1000;
  };
  for (const long long end = used() + microseconds; used() < end;) {
  }
}

struct Service {
  static constexpr int64_t kUsualLength = 8;

  Service() {
    const int64_t shape[] = {1, OPLINE_SIZE(0)};
    const opline_tensor input = {"x", "float32", shape, 2};
    inputs = opline_add_inputs(&input, 1);
  }

  // `in_layer` and `between` are done besides the usual work.
  void Request(
      int64_t length = kUsualLength, const std::function<void()>& in_layer = [] {},
      const std::function<void()>& between = [] {}) const {
    OPLINE_RUN(net.model);
    opline_run_sized_inputs(inputs, &length, 1);
    for (const opline_id id : {net.reorder, net.fused, net.loose}) {
      between();
      OPLINE_STEP(id);
      Compute(length * 125);
      if (id == net.fused) in_layer();
    }
  }

  // Another model holds a lock that a request needs.
  void Collide() const {
    std::mutex device;
    std::unique_lock held(device);
    std::thread request;
    {
      OPLINE_RUN(other.model);
      OPLINE_STEP(other.fused);
      request =
          std::thread([&] { Request(kUsualLength, [&] { const std::lock_guard lock(device); }); });
      Sleep(600);
    }
    held.unlock();
    request.join();
  }

  Net net;
  Net other{"other net"};
  opline_id inputs = 0;
};

// Each has steps with names that would break a format.
void RunManyModels(int models, int steps) {
  for (int i = 0; i < models; ++i) {
    const Net net((i == 0 ? "other" : "a \"b\"\\\n\xFF\x1b[31m" + std::to_string(i)).c_str());
    OPLINE_RUN(net.model);
    for (int step = 0; step < steps; ++step) {
      const std::string name = "}\"\n\\" + std::string(300, 'x') + std::to_string(step);
      OPLINE_STEP(net.Step(name.c_str(), {}, 0));
    }
  }
}

}  // namespace

SCENARIO(service) {
  const Service service;
  int count = 0;
  for (std::string order; std::cin >> order >> count; std::cout << getpid() << std::endl) {
    for (int i = 0; i < count; ++i) {
      if (order == "usual") service.Request();
      if (order == "layers") service.Request(Service::kUsualLength, [] { Sleep(600); });
      if (order == "inputs") service.Request(200 * Service::kUsualLength);
      if (order == "outside_steps")
        service.Request(
            Service::kUsualLength, [] {}, [] { Sleep(200); });
      if (order == "overlap") service.Collide();
      if (order == "other") service.other.Run(opline_name("side"));
      if (order == "tiny") service.net.Run(0, 0);
      if (order == "fail")
        opline_run_begin(service.net.model, 0, 0), opline_run_fail(service.net.model);
    }
    if (order == "models") RunManyModels(count, 1);
    if (order == "steps") RunManyModels(1, count);
  }
}

// Two threads make runs of three steps, which overlap wherever the recording is cut.
SCENARIO(staggered_runs) {
  const Net net;
  const auto serve = [&](int runs, int milliseconds) {
    for (int run = 0; run < runs; ++run) {
      OPLINE_RUN(net.model);
      for (const opline_id id : {net.reorder, net.fused, net.loose}) {
        OPLINE_STEP(id);
        Sleep(id == net.reorder ? milliseconds : 0);
      }
    }
  };
  std::thread slow(serve, 2, 1000);
  serve(100, 20);
  slow.join();
}

// One thread is idle from before the window until its end, while the other makes 50 runs.
SCENARIO(idle_thread) {
  const Net net;
  std::mutex turn;
  std::unique_lock held(turn);
  std::thread idle([&] {
    net.Run();
    const std::lock_guard lock(turn);
    net.Run();
  });
  Sleep(3500);
  for (int i = 0; i < 50; ++i) net.Run();
  held.unlock();
  idle.join();
}
