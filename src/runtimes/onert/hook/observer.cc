#include "runtimes/onert/hook/observer.h"

#include "kit/hook/safe_reader.h"

namespace opline::onert {

constinit thread_local Session* g_running = nullptr;
constinit thread_local bool g_is_worker = false;

bool Observer::CanJoin(const void* observee) {
  const auto* head = static_cast<const Link*>(observee);
  if (head->next == head) return head->previous == head && head->count == 0;
  constexpr std::size_t kMostObservers = 8;
  if (head->count > kMostObservers) return false;
  hook::SafeReader reader;
  auto link = reinterpret_cast<hook::Address>(head);
  for (std::size_t i = 0; i <= head->count; ++i) link = reader.Word(link);
  return link == reinterpret_cast<hook::Address>(head);
}

Observer::Observer(void* observee, Executor& executor, Pass pass, Order order)
    : head_(*static_cast<Link*>(observee)), executor_(executor), pass_(pass), order_(order) {
  if (order == Order::kOnOtherThreads) run_ = opline_current();
  link_ = {&head_, head_.previous, {.observer = this}};
  head_.previous->next = &link_;
  head_.previous = &link_;
  ++head_.count;
}

Observer::~Observer() {
  link_.previous->next = link_.next;
  link_.next->previous = link_.previous;
  --head_.count;
}

void Observer::JobBegins(void* /*executor*/, std::uint32_t place, std::uint32_t index,
                         const void* backend) {
  const opline_id step = executor_.StepOf(pass_, place, index, backend);
  if (step == 0) [[unlikely]] {
    return session_->GiveUpSteps("it ran an operation that its graph does not list");
  }
  if (order_ != Order::kOnOtherThreads) return chain_.Begin(step);
  // The operation may run a subgraph.
  g_running = session_;
  g_is_worker = true;
  opline_run_enter(run_);
  opline_step_begin(step);
}

void Observer::JobEnds(void* /*executor*/, std::uint32_t place, std::uint32_t index,
                       const void* backend) {
  if (order_ == Order::kOneAfterAnother) return;
  if (order_ == Order::kScheduled) return chain_.End();
  const opline_id step = executor_.StepOf(pass_, place, index, backend);
  if (step == 0) return;
  opline_step_end(step);
  opline_run_leave();
  g_running = nullptr;
  g_is_worker = false;
}

}  // namespace opline::onert
