#include <atomic>
#include <cstring>
#include <stdexcept>

#include "scenario.h"

using Names = std::vector<std::string>;

static auto Into(Names& names) {
  return [&names](const opline_event& event) { names.emplace_back(event.name); };
}

SCENARIO(listeners_get_their_events) {
  const Net net;
  Names all, runs, chosen, late;
  const opline::Subscription to_all(Into(all));
  const opline::Subscription to_runs(Into(runs), OPLINE_EVENT_RUN);
  const opline::Subscription thrower([](const opline_event&) { throw std::runtime_error("oops"); });
  {
    const opline::Subscription to_one(Into(chosen), OPLINE_EVENT_ALL, {net.fused});
    net.Run();
  }
  const opline::Subscription latecomer(Into(late), OPLINE_EVENT_STEP);
  {
    OPLINE_SCOPE("scope");
    OPLINE_STEP(net.fused);
    opline_report_kernel(opline_current(), opline_name("kernel"), 0, 5, 9);
    opline_allocated(&all, 8, opline_name("block"));
    opline_annotate(opline_name("note"));
  }
  opline_span_begin(opline_name("span"), 4);
  std::thread([] { opline_span_end(4); }).join();
  opline_flush();
  CHECK((all == Names{"reorder", "conv_relu", "loose", "net", "kernel", "block", "note",
                      "conv_relu", "scope", "span"}));
  CHECK((runs == Names{"net"} && chosen == Names{"conv_relu"} && late == Names{"conv_relu"}));
}

SCENARIO(listeners_are_off_the_hot_path) {
  const Net net;
  std::atomic<long long> duration = 0;
  const std::thread::id recording_thread = std::this_thread::get_id();
  const opline::Subscription listener(
      [&](const opline_event& event) {
        CHECK(std::this_thread::get_id() != recording_thread);
        duration = event.duration_ns;
      },
      OPLINE_EVENT_STEP, {net.fused});
  const long long before = Now();
  net.Run(0, 2'000'000);
  const long long outer = Now() - before;
  CHECK(Eventually([&] { return duration > 0; }));
  CHECK(duration > 1'990'000 && duration < outer + 10'000);
}

SCENARIO(a_listener_may_leave_from_its_own_call) {
  static int calls = 0;
  static std::atomic<opline_id> id = 0;
  const opline_listener once = [](const opline_event*, void*) {
    ++calls;
    opline_flush();
    opline_unsubscribe(id);
  };
  id = opline_subscribe(OPLINE_EVENT_ALL, nullptr, 0, once, nullptr);
  Net().Run();
  opline_flush();
  CHECK(calls == 1 && !opline_is_recording());
}

SCENARIO(a_slow_listener_is_told_of_drops) {
  const Net net;
  std::atomic<bool> entered = false, may_go = false;
  uint64_t steps = 0, dropped = 0;
  const opline::Subscription listener([&](const opline_event& event) {
    entered = true;
    CHECK(Eventually([&] { return may_go.load(); }));
    event.kind == OPLINE_EVENT_DROPS ? dropped += event.count : ++steps;
  });
  const auto step = [&] { OPLINE_STEP(net.fused); };
  step();
  CHECK(Eventually([&] { return entered.load(); }));
  for (int i = 0; i < 1000; ++i) step();
  may_go = true;
  opline_flush();
  // The ring has 64 slots, and the one step that the gap splits has lost only its end.
  CHECK(steps == 1 + 31 && dropped == 2000 - 63);
}

SCENARIO(stock_listener) {
  opline_stats* stats = opline_stats_create(OPLINE_EVENT_KERNEL, 2);
  const opline_id kernel = opline_name("gemm");
  const auto report = [&](int64_t duration) { opline_report_kernel(0, kernel, 0, 0, duration); };
  opline_summary summary{};
  summary.size = sizeof(summary);
  report(999'999'999);
  report(999'999'999);
  CHECK(!opline_stats_query(stats, kernel, &summary));
  CHECK(std::strstr(opline_stats_report(stats), "gemm (still warming up)"));
  for (int64_t i = 1000; i >= 1; --i) report(i * 1000);
  CHECK(opline_stats_query(stats, kernel, &summary));
  CHECK(summary.count == 1000 && summary.last_ns == 1000 && summary.min_ns == 1000);
  CHECK(summary.max_ns == 1'000'000 && summary.mean_ns == 500'500);
  CHECK(std::abs(summary.median_ns - 500'000) <= 5000 &&
        std::abs(summary.p90_ns - 900'000) <= 9000 && std::abs(summary.p99_ns - 990'000) <= 9900);
  CHECK(std::strstr(opline_stats_report(stats), "500.500"));
  opline_stats_reset(stats);
  for (const int64_t duration : {7, 8, 9}) report(duration);
  CHECK(opline_stats_query(stats, kernel, &summary) && summary.count == 1 && summary.p99_ns == 9);
  const opline_id other = opline_name("another kernel");
  for (int call = 0; call < 5; ++call) opline_report_kernel(0, other, 0, 0, 40);
  opline_flush();
  opline_stats_reset_id(stats, kernel);
  CHECK(!opline_stats_query(stats, kernel, &summary));
  CHECK(opline_stats_query(stats, other, &summary) && summary.count == 3);
  for (const int64_t duration : {4, 5, 6}) report(duration);
  CHECK(opline_stats_query(stats, kernel, &summary) && summary.count == 1 && summary.max_ns == 6);
  opline_stats_destroy(stats);
}
