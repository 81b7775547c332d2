#include <cstdarg>
#include <vector>

#include "hooks/loader/redirect.h"
#include "hooks/pools/attach.h"
#include "hooks/pools/code_names.h"
#include "hooks/pools/job.h"

namespace opline::hooks::pools {
namespace {

opline_id g_pool = 0;

// ---- GNU's interface, which the other runtimes offer too. ----

using Body = void (*)(void* data);

struct GnuRegion {
  void* reductions;  // GOMP_parallel_reductions reads the first word of the data.
  Job& job;
  Body body;
  void* data;
};

void RunGnuBody(void* context) {
  const auto& region = *static_cast<GnuRegion*>(context);
  const Job::Piece piece(region.job);
  region.body(region.data);
}

// Every kind of region starts with the body and its data.
template <bool kHasReductions>
Word GnuParallel(Next<Word(Body, void*, Word, Word, Word, Word, Word, Word)> next, Body body,
                 void* data, Word a, Word b, Word c, Word d, Word e, Word f) {
  if (!Job::ShouldRecord()) return next(body, data, a, b, c, d, e, f);
  Job job(g_pool, NameOfCode(reinterpret_cast<void*>(body)), 0);
  GnuRegion region{kHasReductions ? *static_cast<void**>(data) : nullptr, job, body, data};
  return next(RunGnuBody, &region, a, b, c, d, e, f);
}

// ---- LLVM's and Intel's. ----

// Calls a body with any number of arguments, which C++ cannot.
using Invoke = int(void* body, int global_thread, int thread, int count, void** arguments,
                   void** frame);

struct LlvmRegion {
  Job* job;
  Invoke* invoke;
  void* body;
  int count;
  std::vector<void*> arguments;  // With some to spare: it fills every register, whatever the count.
};

void RunLlvmBody(const int* global_thread, const int* thread, LlvmRegion* region) {
  std::optional<Job::Piece> piece;
  if (region->job != nullptr) piece.emplace(*region->job);
  void* frame = nullptr;
  region->invoke(region->body, *global_thread, *thread, region->count, region->arguments.data(),
                 &frame);
}

constinit std::array<Original, 4> g_fork_calls{};

template <std::size_t kCopy>
void ForkCall(void* location, int count, void* body, ...) {
  const Original& original = g_fork_calls[kCopy];
  LlvmRegion region{nullptr, reinterpret_cast<Invoke*>(original.helper), body, count,
                    std::vector<void*>(count + 8)};
  va_list arguments;
  va_start(arguments, body);
  for (void*& argument : std::span(region.arguments).first(count))
    argument = va_arg(arguments, void*);
  va_end(arguments);
  std::optional<Job> job;
  // The body is called ".omp_outlined.", so the function around it makes a better name.
  if (Job::ShouldRecord())
    region.job = &job.emplace(g_pool, NameOfCode(__builtin_return_address(0)), 0);
  const auto fork = reinterpret_cast<void (*)(void*, int, void*, ...)>(original.function.load());
  fork(location, 1, reinterpret_cast<void*>(RunLlvmBody), &region);
}

// ---- Both. ----

Word Barrier(Next<Word(Word, Word, Word, Word, Word, Word, Word)> next, Word a, Word b, Word c,
             Word d, Word e, Word f, Word g) {
  const Job::Wait wait;
  return next(a, b, c, d, e, f, g);
}

Word Task(
    Next<Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word)> next,
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l,
    Word m) {
  Job::MarkTimesUnknown();
  return next(a, b, c, d, e, f, g, h, i, j, k, l, m);
}

}  // namespace

void AttachOpenMp(const Library& library) {
  if (!OffersUnhooked(library, "GOMP_parallel") && !OffersUnhooked(library, "__kmpc_fork_call"))
    return;
  g_pool = opline_name("OpenMP");
  Redirects redirects(library);
  for (const char* kind : {"", "_sections", "_loop_static", "_loop_dynamic", "_loop_guided",
                           "_loop_runtime", "_loop_nonmonotonic_*", "_loop_maybe_*"})
    redirects.Add<GnuParallel<false>, 64>(std::string("GOMP_parallel") + kind);
  redirects.Add<GnuParallel<true>>("GOMP_parallel_reductions");
  if (void* invoke = library.Find("__kmp_invoke_microtask")) {
    redirects.Add("__kmpc_fork_call", [&](void* function) {
      constexpr std::array kThunks = {ForkCall<0>, ForkCall<1>, ForkCall<2>, ForkCall<3>};
      const std::optional<std::size_t> copy = Claim(g_fork_calls, function, invoke);
      return copy ? reinterpret_cast<void*>(kThunks[*copy]) : nullptr;
    });
  }
  for (const char* name :
       {"GOMP_barrier*", "GOMP_loop_end", "GOMP_loop_end_cancel", "GOMP_sections_end",
        "GOMP_sections_end_cancel", "GOMP_single_copy_start", "GOMP_single_copy_end",
        "__kmpc_barrier*", "__kmpc_cancel_barrier", "__kmpc_reduce", "__kmpc_reduce_nowait",
        "__kmpc_end_reduce", "__kmpc_copyprivate"})
    redirects.Add<Barrier, 96>(name);
  for (const char* name : {"GOMP_task", "GOMP_taskloop*", "__kmpc_omp_task_alloc"})
    redirects.Add<Task, 32>(name);
}

}  // namespace opline::hooks::pools
