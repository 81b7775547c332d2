#include <atomic>
#include <iostream>
#include <mutex>

#include "scenario.h"

namespace {

// Every one of these uses the same local ids.
class Accelerator {
 public:
  explicit Accelerator(const char* name) { CHECK(opline_register_backend(name, Offer, this)); }

  void Move(double bytes) const { service_->push(service_, 0, bytes, 0); }
  std::string active() {
    const std::lock_guard lock(mutex_);
    return active_;
  }

 private:
  static int Offer(opline_service* service, opline_context* context, void* user) {
    static_cast<Accelerator*>(user)->service_ = service;
    const opline_counter_info bytes{sizeof(bytes), 0, 0, "bytes", "bus", "moved", "B"};
    const opline_counter_info busy{sizeof(busy), 10, 2,      "busy", "cores",
                                   "in use",     "", "chip", "set",  true};
    CHECK(service->register_counter(service, &bytes) && service->register_counter(service, &busy));
    context->user = user;
    context->activate = [](void* me, uint32_t period_us, const uint32_t* ids, size_t count) {
      Accelerator& self = *static_cast<Accelerator*>(me);
      const std::lock_guard lock(self.mutex_);
      self.active_ = std::to_string(period_us);
      for (size_t i = 0; i < count; ++i) self.active_ += "," + std::to_string(ids[i]);
      return static_cast<const char*>(nullptr);
    };
    context->poll = [](void* me) {
      opline_service* own = static_cast<Accelerator*>(me)->service_;
      own->push(own, 10, 25, 0);
      own->push(own, 11, 75, 0);
    };
    return 1;
  }

  opline_service* service_ = nullptr;
  std::mutex mutex_;
  std::string active_ = "0";
};

}  // namespace

// Does as many runs as each line of input says, and answers with what its backends have active.
// With an argument, each run is opened, and another thread executes and closes it.
SCENARIO(driven) {
  static Accelerator a("a"), b("b");
  const Net net("réseau");
  for (int runs = 0; std::cin >> runs;) {
    for (int i = 0; i < runs; ++i) {
      if (g_arguments.empty()) {
        net.Run();
      } else {
        std::thread([&, run = opline_run_open(net.model, 0, 0)] {
          {
            OPLINE_ENTER_RUN(run);
            OPLINE_STEP(net.fused);
          }
          opline_run_close(run, 0);
        }).join();
      }
      a.Move(100);
      b.Move(0.5);
    }
    std::cout << a.active() << " " << b.active() << std::endl;
  }
}
