#include <dlfcn.h>

#include <atomic>
#include <cstring>

#include "scenario.h"

SCENARIO(start_stop) {
  const Net net;
  net.Run();
  CHECK(!opline_is_recording());
  opline_options options = Options("no/such/directory");
  CHECK(std::strstr(opline_start(&options), "No such file"));
  options = Options("first.opline");
  options.instruments = "mood";
  CHECK(std::strstr(opline_start(&options), "cpu_time"));
  options.instruments = nullptr;

  opline_step_begin(net.loose);
  CHECK(opline_start(&options) == nullptr && opline_is_recording());
  CHECK(std::strstr(opline_start(&options), "already"));
  opline_step_end(net.loose);
  net.Run();
  {
    // A run with a pause in it is not whole.
    OPLINE_RUN(net.model);
    opline_set_enabled(0);
    net.Run();
    opline_set_enabled(1);
  }
  net.Run();
  CHECK(opline_stop() == nullptr && !opline_is_recording());
  net.Run();

  options.output = "second.opline";
  CHECK(opline_start(&options) == nullptr);
  for (int i = 0; i < 3; ++i) net.Run();
}

SCENARIO(switch_under_load) {
  const Net net;
  std::atomic<bool> done = false;
  std::atomic<int> runs = 0;
  std::thread busy([&] {
    for (; !done; ++runs) net.Run(0, 20'000);
  });
  for (int i = 0; i < 10; ++i) {
    const opline_options options = Options("last.opline");
    CHECK(opline_start(&options) == nullptr);
    const opline::Subscription listener([](const opline_event&) {});
    const int before = runs;
    CHECK(Eventually([&] { return runs > before + 3; }));
    CHECK(opline_stop() == nullptr);
  }
  done = true;
  busy.join();
}

SCENARIO(sampled) {
  const Net first("first");
  const Net second("second");
  for (int i = 0; i < 40; ++i) {
    first.Run();
    OPLINE_RUN(second.model);
    OPLINE_STEP(second.fused);
    std::thread([token = opline_current()] {
      OPLINE_KERNEL(token, opline_name("tile"));
      opline_report_kernel(token, opline_name("dma"), opline_name("gpu"), 0, 10);
    }).join();
  }
}

SCENARIO(old_and_new) {
  const Net net;
  for (int i = 0; i < 5; ++i) net.Run(opline_name("old"));
  opline_flush();
  Sleep(2500);
  for (int i = 0; i < 3; ++i) net.Run(opline_name("new"));
}

// Another file of the library, as a hook would bring it.
SCENARIO(two_copies) {
  void* copy = dlopen(g_arguments.at(0).c_str(), RTLD_NOW | RTLD_LOCAL);
  CHECK(copy);
  const auto current = reinterpret_cast<decltype(&opline_current)>(dlsym(copy, "opline_current"));
  const auto name = reinterpret_cast<decltype(&opline_name)>(dlsym(copy, "opline_name"));
  const auto report =
      reinterpret_cast<decltype(&opline_report_kernel)>(dlsym(copy, "opline_report_kernel"));
  const auto begin =
      reinterpret_cast<decltype(&opline_step_begin)>(dlsym(copy, "opline_step_begin"));
  CHECK(current != &opline_current);
  const Net net;
  OPLINE_RUN(net.model);
  OPLINE_STEP(net.fused);
  report(current(), name("from the copy"), name("gpu"), 0, 42);
  begin(net.loose);
  opline_step_end(net.loose);
}

bool RunWithAnotherLayout(opline_id model, opline_id step);

SCENARIO(declined_layout) {
  const Net net;
  CHECK(!RunWithAnotherLayout(net.model, net.fused));
}

SCENARIO(null_arguments) {
  opline_add_layer(0, nullptr);
  opline_add_step(opline_add_model(nullptr, nullptr, nullptr), nullptr);
  opline_plan_end();
  opline_add_instrument(nullptr);
  opline_unsubscribe(12345);
  opline_stats_destroy(nullptr);
  opline_report_run(0, 0, 0, 5, 1, nullptr, 9);
  CHECK(opline_start(nullptr) != nullptr);
  CHECK(opline_subscribe(OPLINE_EVENT_ALL, nullptr, 3, nullptr, nullptr) == 0);
  CHECK(!opline_register_backend(nullptr, nullptr, nullptr) &&
        !opline_stats_query(nullptr, 1, nullptr));
  opline_step_end(999);
  opline_kernel_end(999);
}

SCENARIO(resets_midway) {
  const Net net;
  net.Run();
  opline_reset();
  net.Run();
  CHECK(opline_stop() == nullptr);
  net.Run();
}

SCENARIO(sampled_beside_unsampled) {
  const Net net;
  const auto on_a_worker = [&] { std::thread([&] { OPLINE_STEP(opline_id(net.fused)); }).join(); };
  {
    OPLINE_RUN(net.model);
    on_a_worker();
    std::thread([&] {
      OPLINE_RUN(net.model);
      on_a_worker();
    }).join();
  }
  net.Run();
  opline_run_begin(net.model, 0, 0);  // Unsampled, and never ended.
  net.Run();
}

SCENARIO(pause_hides_events) {
  const opline_id name = opline_name("span");
  opline_span_begin(name, 1);
  opline_allocated(&name, 100, 0);
  opline_set_enabled(0);
  opline_span_end(1);
  opline_released(&name);
  opline_span_begin(name, 1);
  opline_set_enabled(1);
  opline_span_end(1);
}
