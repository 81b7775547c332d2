#include <atomic>
#include <cmath>

#include "scenario.h"

namespace {

struct Backend {
  static int Offer(opline_service* service, opline_context* context, void* user) {
    Backend& self = *static_cast<Backend*>(user);
    self.service = service;
    self.global_id = self.Register(0, 0, "bytes", "bus", false);
    CHECK(self.global_id != 0 && self.Register(10, 2, "busy", "cores", true) != 0);
    CHECK(self.Register(11, 0, "taken id", "bus", false) == 0);
    CHECK(self.Register(20, 0, "bytes", "bus", false) == 0 &&
          self.Register(21, 0, "", "bus", false) == 0);
    context->user = user;
    context->activate = [](void* me, uint32_t period_us, const uint32_t* ids, size_t count) {
      Backend& backend = *static_cast<Backend*>(me);
      backend.log += " activate(" + std::to_string(period_us);
      for (size_t i = 0; i < count; ++i) backend.log += "," + std::to_string(ids[i]);
      backend.log += ")";
      return backend.refusal;
    };
    context->poll = [](void* me) {
      Backend& backend = *static_cast<Backend*>(me);
      backend.service->push(backend.service, 10, 0.25, 0);
      backend.service->push(backend.service, 11, 0.75, 0);
      ++backend.polls;
    };
    context->release = [](void* me) { static_cast<Backend*>(me)->log += " release"; };
    return self.has_context ? 1 : 0;
  }

  opline_id Register(uint32_t id, uint32_t cores, const char* name, const char* category,
                     bool absolute) const {
    const opline_counter_info info{sizeof(info), id,  cores,  name,  category,
                                   "what it is", "B", "chip", "set", absolute};
    return service->register_counter(service, &info);
  }

  opline_counter_status Status(uint32_t id) const {
    opline_counter_status status{};
    status.size = sizeof(status);
    CHECK(service->counter_status(service, id, &status) && status.local_id == id);
    return status;
  }

  bool has_context = true;
  const char* refusal = nullptr;
  opline_service* service = nullptr;
  opline_id global_id = 0;
  std::string log;
  std::atomic<int> polls = 0;
};

struct Logged {
  static void Add(Logged& logged, uint32_t around) {
    opline_instrument instrument{};
    instrument.size = sizeof(instrument);
    instrument.name = logged.name;
    instrument.around = around;
    instrument.user = &logged;
    instrument.start = [](void* user, uint32_t level, uint64_t* state) {
      static_cast<Logged*>(user)->Note("+", level);
      state[3] = work;
    };
    instrument.stop = [](void* user, uint32_t level, const uint64_t* state) {
      static_cast<Logged*>(user)->Note("-", level);
      return static_cast<double>(work - state[3]);
    };
    opline_add_instrument(&instrument);
  }

  void Note(const char* what, uint32_t level) const {
    log += what + (name + std::to_string(level)) + " ";
  }

  const char* name;
  static inline std::string log;
  static inline uint64_t work = 0;
};

}  // namespace

SCENARIO(backends) {
  Backend a, b, none, broken;
  none.has_context = false;
  broken.refusal = "the driver is too old";
  CHECK(opline_register_backend("a", Backend::Offer, &a));
  CHECK(!opline_register_backend("none", Backend::Offer, &none));
  CHECK(opline_register_backend("broken", Backend::Offer, &broken));
  CHECK(a.log.empty() && !a.service->is_profiling() && !a.Status(0).active);
  CHECK(a.Register(30, 0, "too late", "bus", false) == 0);

  opline_options options = Options("out.opline");
  options.counters = "a,b/bytes,none,broken/bytes,typo";
  options.counter_period_us = 1000;
  CHECK(opline_start(&options) == nullptr);
  CHECK(opline_register_backend("b", Backend::Offer, &b));  // With the same local ids as a's.
  CHECK(a.log == " activate(1000,0,10,11)" && b.log == " activate(1000,0)");
  CHECK(a.service->is_profiling() && a.global_id != b.global_id);
  CHECK(a.Status(0).global_id == a.global_id && a.Status(11).active &&
        a.Status(11).period_us == 1000);
  CHECK(!b.Status(10).active && !broken.Status(0).active &&
        !a.service->counter_status(a.service, 5, nullptr));
  uint32_t ids[2] = {};
  CHECK(a.service->active_counters(a.service, ids, 2) == 3 && ids[1] == 10);
  CHECK(a.service->new_id() != a.service->new_id());

  const Net net;
  const opline_timeline& timeline = *b.service->timeline;
  opline_step_info info{};
  info.size = sizeof(info);
  info.name = "the backend's own";
  const opline_id own_step = timeline.add_step(net.model, &info);
  opline_token token = 0;
  {
    OPLINE_RUN(net.model);
    timeline.step_begin(own_step);
    timeline.step_end(own_step);
    OPLINE_STEP(net.fused);
    a.service->push(a.service, 0, 100, 0);
    a.service->push(a.service, 999, 1, 0);
    none.service->push(none.service, 0, 1, 0);
    token = timeline.current();
  }
  b.service->push(b.service, 0, 7, token);
  timeline.sync_device(timeline.name("chip"), 0);
  timeline.report_kernel(token, timeline.name("dma"), timeline.name("chip"), 0, 11);
  timeline.kernel_begin(token, timeline.name("tile"));
  timeline.kernel_end(timeline.name("tile"));
  CHECK(Eventually([&] { return a.polls >= 3; }));

  opline_reset();
  CHECK(a.log == " activate(1000,0,10,11) activate(0) release");
  CHECK(broken.log == " activate(1000,0) release" && broken.polls == 0);
  CHECK(none.log.empty() && none.polls == 0);
  CHECK(!a.service->is_profiling() && a.service->active_counters(a.service, nullptr, 0) == 0);
  options.output = "again.opline";
  CHECK(opline_start(&options) == nullptr && opline_stop() == nullptr);
  CHECK(a.log == " activate(1000,0,10,11) activate(0) release");
}

SCENARIO(contexts_are_released_before_their_statics_go) {
  static struct Checked : Backend {
    ~Checked() { CHECK(log == " activate(10000,0,10,11) activate(0) release" && polls > 0); }
  } backend;
  opline_register_backend("static", Backend::Offer, static_cast<Backend*>(&backend));
  Net().Run();
}

SCENARIO(instruments_stop_in_reverse) {
  const Net net;
  Logged a{"a"}, b{"b"}, c{"c"};
  Logged::Add(a, OPLINE_AROUND_STEP);
  Logged::Add(b, OPLINE_AROUND_STEP);
  Logged::Add(c, OPLINE_AROUND_RUN);
  const opline_options options = Options("out.opline");
  CHECK(opline_start(&options) == nullptr);
  Logged::work += 1000;
  {
    OPLINE_RUN(net.model);
    Logged::work += 100;
    opline::StepScope step(net.fused);
    Logged::work += 10;
    {
      OPLINE_STEP(net.loose);
      Logged::work += 1;
    }
    step.Next(net.reorder);
  }
  opline_reset();
  CHECK(Logged::log ==
        "+a0 +b0 +c0 +a1 +b1 +c1 +a2 +b2 +a2 +b2 -b2 -a2 -b2 -a2 +a2 +b2 -b2 -a2 -c1 -b1 -a1 -c0 "
        "-b0 -a0 ");
}

// Each step does one thing that an instrument can see.
SCENARIO(known_costs) {
  constexpr size_t kBytes = 64 << 20;
  const Net net;
  OPLINE_RUN(net.model);
  opline::StepScope step(net.loose);
  for (int i = 0; i < 20; ++i) Sleep(5);
  step.Next(net.fused);
  const std::vector<char> touched(kBytes, 1);
  step.Next(net.reorder);
  CHECK(touched[static_cast<size_t>(Now()) % kBytes] == 1);
}
