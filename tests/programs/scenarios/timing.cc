#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include <sys/syscall.h>

#include "scenario.h"

SCENARIO(plain) {
  const Net net;
  for (int i = 0; i < 5; ++i) net.Run();
}

// Prints the monotonic clock's view from just inside and just outside one run.
SCENARIO(own_clock) {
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

SCENARIO(naps) {
  const Net net;
  for (int i = 0; i < 3; ++i) {
    const opline::RunScope run(net.model);
    const opline::StepScope step(net.fused);
    usleep(50'000);
  }
}

SCENARIO(killed) {
  const Net net;
  for (int i = 0; i < 100; ++i) net.Run();
  const opline::RunScope run(net.model);
  const opline::StepScope step(net.fused);
  std::raise(SIGKILL);
}

SCENARIO(flood) {
  const Net net;
  // With the collector stopped, nothing leaves the ring.
  kill(getppid(), SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (int i = 0; i < 1000; ++i) net.Run(0, 0);
  kill(getppid(), SIGCONT);
}

SCENARIO(two_models) {
  const Net small("small");
  const Net large("large");
  small.Run();
  large.Run(opline_name("prefill"), 50'000'000);
  large.Run(opline_name("decode"), 50'000'000);
}

SCENARIO(forks) {
  const Net net;
  net.Run();
#ifdef __SANITIZE_THREAD__
  // Its allocator, unlike the C library's, stays locked in a child if another thread was in it.
  opline_flush();
#endif
  if (fork() == 0) {
    net.Run();
    net.Run();
    opline_flush();
    _exit(0);
  }
  wait(nullptr);
}

SCENARIO(parallel) {
  const Net net;
  const opline::RunScope run(net.model);
  const opline::StepScope step(net.loose);
  std::thread([&] {
    const opline::StepScope inner(net.fused);
    Spin(1'000'000);
  }).join();
}

SCENARIO(reported) {
  const Net net;
  const opline_timed_step steps[] = {
      {net.loose, 1100, 1700}, {net.fused, 1200, 1450}, {net.reorder, 1700, 1790}};
  opline_report_run(net.model, 0, 0, 1000, 2000, steps, 3);
}

SCENARIO(plan) {
  const opline_id model = opline_add_model("planned", "toy", "1");
  const opline_id outer = opline::AddLayer(model, 7, "lstm", "LSTM");
  const opline_id inner = opline::AddLayer(model, 9, "gate", "Sigmoid");
  opline_add_edge(outer, inner);
  std::vector<opline_id> steps;
  {
    const opline::PlanScope range{outer};
    steps.push_back(opline::AddStep(model, "a"));
    {
      const opline::PlanScope nested{inner};
      steps.push_back(opline::AddStep(model, "b"));
    }
    steps.push_back(opline::AddStep(model, "c"));
    std::thread([&] { steps.push_back(opline::AddStep(model, "other thread")); }).join();
  }
  steps.push_back(opline::AddStep(model, "after"));
  OPLINE_RUN(model);
  for (const opline_id step : steps) {
    OPLINE_STEP(step);
  }
}

SCENARIO(ids) {
  CHECK(opline_name("a") == opline_name("a") && opline_name("a") != opline_name("b"));
  std::map<opline_id, int> seen;
  for (int i = 0; i < 1000; ++i)
    ++seen[opline_new_id()], ++seen[opline_name(std::to_string(i).c_str())];
  CHECK(seen.size() == 2000 && seen.count(0) == 0);
  std::printf("%u\n", opline_name("static"));
}

SCENARIO(late_kernels) {
  const Net net;
  const opline_id device = opline_name("gpu");
  std::vector<opline_token> tokens;
  for (int i = 0; i < 4; ++i) {
    OPLINE_RUN(net.model, 0, i == 0 ? OPLINE_RUN_WARMUP : 0);
    opline::StepScope step(net.fused);
    tokens.push_back(opline_current());
    step.Next(net.loose);
    opline_report_kernel(0, opline_name("orphan"), device, 0, 5);
    Spin(100'000);
  }
  // Long after, inside another step of another thread.
  std::thread([&] {
    OPLINE_RUN(net.model, 0, OPLINE_RUN_SETUP);
    OPLINE_STEP(net.reorder);
    for (const opline_token token : tokens) {
      opline_report_kernel(token, opline_name("winograd"), device, -7'000'000'000, -6'000'000'000);
    }
  }).join();
  std::thread([&] {
    OPLINE_KERNEL(tokens.back(), opline_name("pack"));
    opline_report_kernel(opline_current(), opline_name("upload"), device, 100, 130);
  }).join();
}

SCENARIO(concurrent_runs) {
  const Net first("first");
  const Net second("second");
  std::vector<std::thread> threads;
  for (const Net* net : {&first, &first, &second}) {
    threads.emplace_back([net] {
      for (int i = 0; i < 100; ++i) net->Run(opline_name(i % 2 == 0 ? "forward" : "backward"));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

SCENARIO(scopes) {
  const Net net;
  for (int i = 0; i < 3; ++i) {
    OPLINE_SCOPE("request");
    {
      OPLINE_SCOPE("decode");
      Spin(1000);
    }
    OPLINE_RUN(net.model);
    OPLINE_STEP(net.fused);
    OPLINE_SCOPE("im2col");
    Spin(50'000);
  }
}

SCENARIO(keys) {
  const opline_id upload = opline_name("upload");
  opline_span_begin(upload, 1);
  opline_span_begin(upload, 2);
  opline_span_end(1);
  std::thread([] { opline_span_end(2); }).join();
  opline_span_end(2);
  opline_span_end(77);
  opline_span_begin(upload, 3);
  opline_scope_end(upload);
}

SCENARIO(memory) {
  const Net net;
  char blocks[3];
  opline_annotate(opline_name("load"));
  opline_allocated(&blocks[0], 1000, opline_name("weights"));
  opline_annotate(opline_name("infer"));
  for (int i = 0; i < 2; ++i) {
    OPLINE_RUN(net.model);
    opline::StepScope step(net.reorder);
    opline_allocated(&blocks[1], 200, opline_name("scratch"));
    step.Next(net.fused);
    std::thread([&, token = opline_current()] {
      OPLINE_KERNEL(token, opline_name("tile"));
      opline_allocated(&blocks[2], 30, opline_name("scratch"));
    }).join();
    opline_released(&blocks[1]);
    opline_released(&blocks[2]);
  }
  opline_released(&blocks[2]);
}

SCENARIO(jobs_with_given_times) {
  constexpr int64_t kMillisecond = 1'000'000;
  const auto report = [](const char* name, int64_t first_ms, int64_t second_ms) {
    const int64_t begin = Now();
    Sleep(static_cast<int>(first_ms));
    const auto worker = [&](uint32_t thread, int64_t busy_ms) {
      opline_worker one{};
      one.thread = thread;
      one.begin_ns = begin;
      one.busy_ns = busy_ms * kMillisecond;
      one.end_ns = begin + one.busy_ns;
      return one;
    };
    const opline_worker workers[] = {worker(syscall(SYS_gettid), first_ms), worker(1, second_ms)};
    opline_report_job(opline_name("pool"), opline_name(name), begin, 2, workers, 2);
  };
  report("even", 5, 5);
  report("uneven", 90, 10);
}
