#pragma once

#include <cstddef>
#include <cstdint>

#include "kit/hook/run.h"
#include "runtimes/onert/hook/session.h"

namespace opline::onert {

// The session whose run this thread is working on.
extern constinit thread_local Session* g_running;
// Whether it does so for the parallel executor.
extern constinit thread_local bool g_is_worker;

// How an executor goes through its operations.
enum class Order { kOneAfterAnother, kScheduled, kOnOtherThreads };

// Is told of the operations of one execution of a subgraph. For as long as it lives it is in that
// execution's list of observers, beside ONE's own tracer if that is on.
class Observer {
 public:
  // Whether an ExecutionObservee begins with a std::list, as we take it to.
  static bool CanJoin(const void* observee);

  Observer(void* observee, Executor& executor, Pass pass, Order order);
  Observer(const Observer&) = delete;

  // These are the functions of ONE's IExecutionObserver, in its order.
  virtual void SubgraphBegins(std::uint32_t /*place*/) { was_told_ = true; }
  virtual void JobBegins(void* executor, std::uint32_t place, std::uint32_t index,
                         const void* backend);
  virtual void JobEnds(void* executor, std::uint32_t place, std::uint32_t index,
                       const void* backend);
  virtual void SubgraphEnds(std::uint32_t /*place*/) { chain_.End(); }

  virtual ~Observer();

  bool was_told() const { return was_told_; }

 private:
  // As libstdc++ has them. Our link lies in this object, so no allocator sees another's memory.
  struct Link {
    Link* next;
    Link* previous;
    union {
      std::size_t count;  // In the list's head.
      Observer* observer;
    };
  };

  Link& head_;
  Link link_{};
  Executor& executor_;
  Pass pass_;
  Order order_;
  Session* session_ = g_running;
  bool was_told_ = false;
  opline_token run_ = 0;
  hook::StepChain chain_;
};

}  // namespace opline::onert
