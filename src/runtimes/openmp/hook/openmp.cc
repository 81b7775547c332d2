#include <pthread.h>

#include <cstdarg>
#include <utility>
#include <vector>

#include "kit/hook/module.h"
#include "kit/hook/pools/code_names.h"
#include "kit/hook/pools/handout.h"
#include "kit/hook/pools/job.h"
#include "kit/hook/redirect.h"

namespace opline::openmp {
namespace {

using hook::Job;
using hook::Next;
using hook::Word;

opline_id g_openmp_pool = 0;

void MarkTimesUnknown(Job& job) {
  static constinit std::atomic_flag said;
  if (!job.MarkTimesUnknown() || said.test_and_set()) return;
  opline_warn(0,
              "regions with OpenMP tasks or nested teams have no busy time for each thread, as "
              "their work cannot be told from their waiting");
}

// How many of the regions that this thread has started are still running.
constinit thread_local int g_forks = 0;

// A parallel region is a job, unless it is started from within one.
class Region {
 public:
  explicit Region(const auto& name) : outer_(Job::WorkedOn()) {
    if (Job::ShouldRecord()) job_.emplace(g_openmp_pool, name(), 0);
    ++g_forks;
  }
  Region(const Region&) = delete;
  ~Region() { --g_forks; }

  void RunOnThisThread(const auto& body) {
    std::optional<Job::Piece> piece;
    if (job_) piece.emplace(*job_);
    if (outer_ != nullptr && pthread_self() != starter_) MarkTimesUnknown(*outer_);
    body();
  }

 private:
  Job* outer_;
  pthread_t starter_ = pthread_self();
  std::optional<Job> job_;
};

// ---- GNU's interface, which the other runtimes offer too. ----

using Body = void (*)(void* data);

struct GnuCall {
  void* reductions;  // GOMP_parallel_reductions reads the first word of the data.
  Region& region;
  Body body;
  void* data;
};

void RunGnuBody(void* context) {
  const hook::Handout::Share share(context);
  const auto& call = *static_cast<GnuCall*>(context);
  call.region.RunOnThisThread([&] { call.body(call.data); });
}

// Every kind of region starts with the body and its data.
template <bool kHasReductions>
Word GnuParallel(Next<Word(Body, void*, Word, Word, Word, Word, Word, Word)> next, Body body,
                 void* data, Word a, Word b, Word c, Word d, Word e, Word f) {
  Region region([&] { return hook::NameOfCode(reinterpret_cast<void*>(body)); });
  GnuCall call{kHasReductions ? *static_cast<void**>(data) : nullptr, region, body, data};
  const hook::Handout handout(&call);
  return next(RunGnuBody, &call, a, b, c, d, e, f);
}

// ---- LLVM's and Intel's. ----

// Calls a body with any number of arguments, which C++ cannot.
using Invoke = int(void* body, int global_thread, int thread, int count, void** arguments,
                   void** frame);

struct LlvmCall {
  Region& region;
  Invoke* invoke;
  void* body;
  int count;
  std::vector<void*> arguments;  // With some to spare: it fills every register, whatever the count.
};

void RunLlvmBody(const int* global_thread, const int* thread, LlvmCall* call) {
  const hook::Handout::Share share(call);
  call->region.RunOnThisThread([&] {
    void* frame = nullptr;
    call->invoke(call->body, *global_thread, *thread, call->count, call->arguments.data(), &frame);
  });
}

constinit std::array<hook::Original, 4> g_fork_calls{};

template <std::size_t kCopy>
void ForkCall(void* location, int count, void* body, ...) {
  const hook::Original& original = g_fork_calls[kCopy];
  const void* return_address = __builtin_return_address(0);
  Region region([&] { return hook::NameOfOutlined(body, return_address); });
  LlvmCall call{region, reinterpret_cast<Invoke*>(original.helper), body, count,
                std::vector<void*>(count + 8)};
  va_list arguments;
  va_start(arguments, body);
  for (void*& argument : std::span(call.arguments).first(count))
    argument = va_arg(arguments, void*);
  va_end(arguments);
  const auto fork = reinterpret_cast<void (*)(void*, int, void*, ...)>(original.function.load());
  const hook::Handout handout(&call);
  fork(location, 1, reinterpret_cast<void*>(RunLlvmBody), &call);
}

// Where a region's `if` is false, Clang calls its body itself, between two calls of the runtime.
// The runtime makes those calls too, for a fork that gets one thread.
struct SerialRegion {
  explicit SerialRegion(opline_id name) : job(g_openmp_pool, name, 0), piece(job) {}

  Job job;
  Job::Piece piece;
};
constinit thread_local SerialRegion* g_serial = nullptr;  // Owned. The outermost.
constinit thread_local int g_serial_depth = 0;
constinit std::array<hook::Original, 4> g_serial_begins{};

template <std::size_t kCopy>
void BeginSerial(Word location, int thread) {
  const Next<void(Word, int)> next(g_serial_begins[kCopy]);
  next(location, thread);
  if (g_forks == 0 && g_serial_depth++ == 0 && Job::ShouldRecord())
    g_serial = new SerialRegion(hook::NameOfCode(__builtin_return_address(0)));
}

void EndSerial(Next<void(Word, int)> next, Word location, int thread) {
  if (g_forks == 0 && g_serial_depth > 0) {
    if (--g_serial_depth == 0) delete std::exchange(g_serial, nullptr);
  }
  next(location, thread);
}

// ---- Both. ----

constexpr std::size_t kMostWaits = 192;

Word Barrier(Next<Word(Word, Word, Word, Word, Word, Word, Word)> next, Word a, Word b, Word c,
             Word d, Word e, Word f, Word g) {
  const Job::Wait wait;
  return next(a, b, c, d, e, f, g);
}

Word Task(
    Next<Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word)> next,
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l,
    Word m) {
  if (Job* job = Job::WorkedOn()) MarkTimesUnknown(*job);
  return next(a, b, c, d, e, f, g, h, i, j, k, l, m);
}

// GNU's runtime, and LLVM's and Intel's.
void AttachOpenMp(const hook::Library& library) {
  if (!hook::OffersUnhooked(library, "GOMP_parallel") &&
      !hook::OffersUnhooked(library, "__kmpc_fork_call"))
    return;
  g_openmp_pool = opline_name("OpenMP");
  hook::Redirects redirects(library);
  for (const char* kind : {"", "_sections", "_loop_static", "_loop_dynamic", "_loop_guided",
                           "_loop_runtime", "_loop_nonmonotonic_*", "_loop_maybe_*"})
    redirects.Add<GnuParallel<false>, 64>(std::string("GOMP_parallel") + kind);
  redirects.Add<GnuParallel<true>>("GOMP_parallel_reductions");
  if (void* invoke = library.Find("__kmp_invoke_microtask")) {
    redirects.Add("__kmpc_fork_call", [&](void* function) {
      constexpr std::array kThunks = {ForkCall<0>, ForkCall<1>, ForkCall<2>, ForkCall<3>};
      const std::optional<std::size_t> copy = hook::Claim(g_fork_calls, function, invoke);
      return copy ? reinterpret_cast<void*>(kThunks[*copy]) : nullptr;
    });
  }
  redirects.Add<EndSerial>("__kmpc_end_serialized_parallel");
  redirects.Add("__kmpc_serialized_parallel", [](void* function) {
    constexpr std::array kThunks = {BeginSerial<0>, BeginSerial<1>, BeginSerial<2>, BeginSerial<3>};
    const std::optional<std::size_t> copy = hook::Claim(g_serial_begins, function, nullptr);
    return copy ? reinterpret_cast<void*>(kThunks[*copy]) : nullptr;
  });
  // An iteration that skips its ordered part waits for its turn as it asks for the next.
  for (const char* name : {"GOMP_ordered_start", "__kmpc_ordered", "__kmpc_dispatch_fini_*"})
    redirects.Add<Barrier, kMostWaits>(name);
  for (const std::string loop : {"GOMP_loop_ordered_", "GOMP_loop_ull_ordered_"}) {
    for (const char* schedule : {"static", "dynamic", "guided", "runtime"})
      redirects.Add<Barrier, kMostWaits>(loop + schedule + "_next");
  }
  for (const char* name :
       {"GOMP_barrier*", "GOMP_loop_end", "GOMP_loop_end_cancel", "GOMP_sections_end",
        "GOMP_sections_end_cancel", "GOMP_single_copy_start", "GOMP_single_copy_end",
        "__kmpc_barrier*", "__kmpc_cancel_barrier", "__kmpc_reduce", "__kmpc_reduce_nowait",
        "__kmpc_end_reduce", "__kmpc_copyprivate"})
    redirects.Add<Barrier, kMostWaits>(name);
  for (const char* name : {"GOMP_task", "GOMP_taskloop*", "__kmpc_omp_task_alloc"})
    redirects.Add<Task, 32>(name);
}

}  // namespace
}  // namespace opline::openmp

void opline::hook::Attach(const Library& library) { openmp::AttachOpenMp(library); }
