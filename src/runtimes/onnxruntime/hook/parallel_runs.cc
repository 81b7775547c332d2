#include "runtimes/onnxruntime/hook/parallel_runs.h"

#include <pthread.h>

#include <cerrno>
#include <map>
#include <new>

#include "kit/hook/lock.h"

namespace opline::onnxruntime {
namespace {

struct ThreadStack {
  hook::Address begin = 0;
  hook::Address end = 0;
};
struct WaitingCaller {
  hook::Address stack_begin;
  opline_token run;
};
struct WaitingCallers : std::map<hook::Address, WaitingCaller> {};  // By the end of the stack.

// Empty if it is unknown.
ThreadStack OwnStack() {
  constinit thread_local ThreadStack stack;
  const int hosts_errno = errno;
  pthread_attr_t attributes;
  if (stack.end == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* begin = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &begin, &size);
    pthread_attr_destroy(&attributes);
    stack = {reinterpret_cast<hook::Address>(begin), reinterpret_cast<hook::Address>(begin) + size};
  }
  errno = hosts_errno;
  return stack;
}

}  // namespace

void BeginParallelRun() noexcept try {
  const ThreadStack stack = OwnStack();
  const WaitingCaller caller{stack.begin, opline_current()};
  (*hook::Shared<WaitingCallers>())[stack.end] = caller;
} catch (const std::bad_alloc&) {
  return;  // Its steps are then matched to it by their time.
}

void EndParallelRun() noexcept {
  const hook::Address end = OwnStack().end;
  hook::Shared<WaitingCallers>()->erase(end);
}

opline_token ParallelRunOf(hook::Address context) noexcept {
  const hook::Shared<WaitingCallers> callers;
  const auto caller = callers->upper_bound(context);
  return caller != callers->end() && caller->second.stack_begin <= context ? caller->second.run : 0;
}

}  // namespace opline::onnxruntime
