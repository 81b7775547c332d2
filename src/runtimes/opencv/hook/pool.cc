#include "kit/hook/pools/code_names.h"
#include "kit/hook/pools/handout.h"
#include "kit/hook/pools/job.h"
#include "kit/hook/redirect.h"
#include "runtimes/opencv/hook/attach.h"

namespace opline::opencv {

// Laid out as cv::ParallelLoopBody. In an unnamed namespace it could lose the function that only
// OpenCV calls.
class TimedBody {
 public:
  TimedBody(hook::Job& job, const void* body) : job_(job), body_(body) {}
  virtual ~TimedBody() = default;

  virtual void operator()(const void* range) const {
    using Call = void (*)(const void* body, const void* range);
    constexpr int kSlot = 2;  // After the two destructors.
    const hook::Handout::Share share(this);
    const hook::Job::Piece piece(job_);
    (*static_cast<const Call* const*>(body_))[kSlot](body_, range);
  }

 private:
  hook::Job& job_;
  const void* body_;
};

namespace {

constexpr const char* kParallelFor = "_ZN2cv13parallel_for_ERKNS_5RangeERKNS_16ParallelLoopBodyEd";

opline_id g_pool = 0;

void ParallelFor(hook::Next<void(const void*, const void*, double)> next, const void* range,
                 const void* body, double stripes) {
  if (!hook::Job::ShouldRecord()) return next(range, body, stripes);
  hook::Job job(g_pool, hook::NameOfClass(body),
                static_cast<std::uint32_t>(std::max(next.helper<int()>()(), 1)));
  const TimedBody timed(job, body);
  const hook::Handout handout(&timed);
  next(range, &timed, stripes);
}

}  // namespace

void AttachParallelFor(const hook::Library& library) {
  void* count_threads = library.Find("_ZN2cv13getNumThreadsEv");
  if (count_threads == nullptr || !hook::OffersUnhooked(library, kParallelFor)) return;
  g_pool = opline_name("parallel_for_");
  hook::Redirects(library).Add<ParallelFor>(kParallelFor, count_threads);
}

}  // namespace opline::opencv
