#include "kit/hook/module.h"
#include "kit/hook/pools/code_names.h"
#include "kit/hook/pools/handout.h"
#include "kit/hook/pools/job.h"
#include "kit/hook/redirect.h"

namespace opline::pthreadpool {
namespace {

using hook::Job;
using hook::Next;
using hook::Word;

// The many variants differ only in how many integers follow the context.
using PoolTask = void (*)(void* context, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                          Word);
using CountThreads = std::size_t(void* pool);

opline_id g_pthreadpool = 0;

struct Tiles {
  Job& job;
  PoolTask task;
  void* context;
};

void RunTile(void* context, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,
             Word j) {
  const hook::Handout::Share share(context);
  const auto& tiles = *static_cast<Tiles*>(context);
  const Job::Piece piece(tiles.job, true);
  tiles.task(tiles.context, a, b, c, d, e, f, g, h, i, j);
}

void Parallelize(Next<void(void*, PoolTask, void*, Word, Word, Word, Word, Word, Word, Word, Word,
                           Word, Word, Word)>
                     next,
                 void* pool, PoolTask task, void* context, Word a, Word b, Word c, Word d, Word e,
                 Word f, Word g, Word h, Word i, Word j, Word k) {
  if (!Job::ShouldRecord()) return next(pool, task, context, a, b, c, d, e, f, g, h, i, j, k);
  Job job(g_pthreadpool, hook::NameOfCode(reinterpret_cast<void*>(task)),
          static_cast<std::uint32_t>(next.helper<CountThreads>()(pool)));
  Tiles tiles{job, task, context};
  const hook::Handout handout(&tiles);
  next(pool, RunTile, &tiles, a, b, c, d, e, f, g, h, i, j, k);
}

void AttachPthreadpool(const hook::Library& library) {
  void* count_threads = library.Find("pthreadpool_get_threads_count");
  if (count_threads == nullptr || !hook::OffersUnhooked(library, "pthreadpool_parallelize_1d"))
    return;
  g_pthreadpool = opline_name("pthreadpool");
  hook::Redirects(library).Add<Parallelize, 128>("pthreadpool_parallelize_*", count_threads);
}

}  // namespace
}  // namespace opline::pthreadpool

void opline::hook::Attach(const Library& library) { pthreadpool::AttachPthreadpool(library); }
