// Runs that overlap, with their steps on other threads than the one that began them.
#include <atomic>

#include "scenario.h"

// Two clients of 50 runs each. A run lasts until the other client has one under way too.
SCENARIO(clients) {
  const Net net;
  std::atomic<int> begun = 0;
  const auto client = [&](opline_id phase, opline_id step) {
    for (int run = 1; run <= 50; ++run) {
      OPLINE_RUN(net.model, phase);
      for (++begun; begun < 2 * run;) std::this_thread::yield();
      std::thread([&, token = opline_current()] {
        OPLINE_ENTER_RUN(token);
        OPLINE_STEP(step);
      }).join();
    }
  };
  std::thread other(client, opline_name("second"), net.loose);
  client(opline_name("first"), net.fused);
  other.join();
}

// All 12 requests are accepted before any is served. Two workers do a step of each, and the second
// closes it. The last one fails.
SCENARIO(requests) {
  const Net net;
  std::atomic<int> heard = 0;
  const opline::Subscription listener(
      [&](const opline_event& event) { heard += event.id == net.model ? 1 : 0; }, OPLINE_EVENT_RUN);
  std::vector<opline_token> requests(12);
  for (opline_token& request : requests) request = opline_run_open(net.model, 0, 0);
  for (const opline_id step : {net.fused, net.loose}) {
    std::thread([&] {
      for (const opline_token& request : requests) {
        {
          OPLINE_ENTER_RUN(request);
          OPLINE_STEP(step);
        }
        if (step == net.loose) opline_run_close(request, &request == &requests.back() ? 1 : 0);
      }
    }).join();
  }
  std::printf("%d\n", (opline_flush(), opline_flush(), heard.load()));
}

SCENARIO(request_with_a_pause) {
  const Net net;
  for (const bool pauses : {false, true, false}) {
    const opline_token request = opline_run_open(net.model, 0, 0);
    if (pauses) opline_set_enabled(0);
    std::thread([&] {
      OPLINE_ENTER_RUN(request);
      OPLINE_STEP(net.fused);
    }).join();
    if (pauses) opline_set_enabled(1);
    opline_run_close(request, 0);
  }
}

// With every other run sampled, the thread is in a run that is left out when it helps one that is
// not.
SCENARIO(lends_a_hand) {
  const Net net;
  const opline_token request = opline_run_open(net.model, 0, 0);
  OPLINE_RUN(net.model);
  {
    OPLINE_ENTER_RUN(request);
    OPLINE_STEP(net.fused);
  }
  OPLINE_STEP(net.loose);
  opline_run_close(request, 0);
}

// Four requests at a time, which make 3 tokens each. Meanwhile a thread that serves none of them
// executes a step of the model.
SCENARIO(streaming) {
  const Net net;
  for (int round = 0; round < 5; ++round) {
    std::vector<opline_token> requests(4);
    for (opline_token& request : requests) request = opline_run_open(net.model, 0, 0);
    std::thread([&] { OPLINE_STEP(net.loose); }).join();
    for (int context = 0; context < 3; ++context) {
      for (const opline_token request : requests) {
        OPLINE_ENTER_RUN(request);
        opline_run_items(1, context);
        OPLINE_STEP(net.fused);
      }
    }
    for (const opline_token request : requests) opline_run_close(request, 0);
  }
}

SCENARIO(never_leaves) {
  const Net net;
  for (int i = 0; i < 1500; ++i) {
    const opline_token request = opline_run_open(net.model, 0, 0);
    opline_run_enter(request);
    for (const opline_id step : {net.fused, net.loose}) OPLINE_STEP(step);
    opline_run_close(request, 0);
  }
}
