#include "runtimes/acl/hook/scheduler.h"

#include <functional>
#include <vector>

#include "kit/hook/classes.h"
#include "kit/hook/pools/code_names.h"
#include "kit/hook/pools/handout.h"
#include "kit/hook/pools/job.h"
#include "kit/hook/redirect.h"
#include "kit/hook/run.h"
#include "kit/hook/symbols.h"

namespace opline::acl {

constinit thread_local const std::string* g_node_in_preparation = nullptr;

namespace {

using hook::Job;
using hook::Next;
using hook::Word;

// The parameters are spelt out, as we make one of them.
constexpr std::string_view kWorkloads = "ERSt6vectorISt8functionIFvRKNS_10ThreadInfoEEESaIS7_EE";
constexpr const char* kSimplestSchedule =
    "_ZN11arm_compute21SingleThreadScheduler8scheduleEPNS_10ICPPKernelERKNS_10IScheduler5HintsE";

using Workloads = std::vector<std::function<void(const char& thread_info)>>;

// Of one copy of the library.
struct Schedulers {
  const Core& core;
  std::optional<std::size_t> count_slot;  // Of num_threads.
  opline_id pool = opline_name("Compute Library");
  std::atomic_flag has_warned{};
};

// The job that this thread has begun, and whose work has not been handed out yet.
constinit thread_local Job* g_kernel = nullptr;

opline_id NameInNode(const char* kernel) {
  const bool is_in_node = g_node_in_preparation != nullptr && !g_node_in_preparation->empty();
  return opline_name(is_in_node ? (*g_node_in_preparation + "/" + kernel).c_str() : kernel);
}

void RecordJob(const Schedulers& known, Word scheduler, opline_id name, const auto& run) {
  Job job(known.pool, name,
          known.count_slot ? hook::CallVirtual<std::uint32_t>(scheduler, *known.count_slot) : 0);
  const hook::Assigned current(g_kernel, &job);
  run();
  job.CreditCallerIfAlone();
}

// `schedule` has two parameters, and `schedule_op` three or four. All are pointers.
void Schedule(Next<void(Word, Word, Word, Word, Word)> next, Word scheduler, Word kernel, Word a,
              Word b, Word c) {
  const auto run = [&] { next(scheduler, kernel, a, b, c); };
  if (kernel == nullptr || !Job::ShouldRecord()) return run();
  Schedulers& known = *next.helper<Schedulers>();
  if (const std::optional<std::size_t> slot = known.core.kernel_name_slot) {
    const char* name = hook::CallVirtual<const char*>(kernel, *slot);
    return RecordJob(known, scheduler, NameInNode(name != nullptr ? name : ""), run);
  }
  if (!known.has_warned.test_and_set())
    known.core.Warn(0, "in its kernels", "they are named after their classes");
  RecordJob(known, scheduler, hook::NameOfClass(kernel), run);
}

void RunTagged(Next<void(Word, Word, const char*)> next, Word scheduler, Word workloads,
               const char* tag) {
  const auto run = [&] { next(scheduler, workloads, tag); };
  if (!Job::ShouldRecord()) return run();
  RecordJob(*next.helper<Schedulers>(), scheduler, NameInNode(tag != nullptr ? tag : "workloads"),
            run);
}

void RunWorkloads(Next<void(Word, Workloads*)> next, Word scheduler, Workloads* workloads) {
  if (Job::ShouldRecord()) {
    return RecordJob(*next.helper<Schedulers>(), scheduler, NameInNode("workloads"),
                     [&] { RunWorkloads(next, scheduler, workloads); });
  }
  struct Timed {
    Job* job;
    const Workloads& workloads;
  };
  const Timed work{g_kernel, *workloads};
  if (work.job == nullptr) return next(scheduler, workloads);
  const hook::Assigned<Job*> handed_out(g_kernel, nullptr);
  Workloads timed;
  timed.reserve(workloads->size());
  for (std::size_t i = 0; i < workloads->size(); ++i) {
    timed.emplace_back([&work, i](const char& thread_info) {
      const hook::Handout::Share share(&work);
      const Job::Piece piece(*work.job);
      work.workloads[i](thread_info);
    });
  }
  const hook::Handout handout(&work);
  next(scheduler, &timed);
}

}  // namespace

bool HasUnhookedSchedulers(const hook::Library& library) {
  return hook::OffersUnhooked(library, kSimplestSchedule);
}

void AttachSchedulers(const hook::Library& library, const Core& core) {
  // The wrappers keep it for as long as the process lives.
  auto* known = new Schedulers{
      core,
      hook::Symbols(library).TrySlot("_ZTVN11arm_compute21SingleThreadSchedulerE",
                                     "_ZNK11arm_compute21SingleThreadScheduler11num_threadsEv")};
  constexpr std::size_t kMost = 24;
  hook::Redirects redirects(library);
  for (const char* name : {"12CPPScheduler", "12OMPScheduler", "21SingleThreadScheduler"}) {
    const std::string scheduler = std::string("_ZN11arm_compute") + name;
    redirects.Add<Schedule, kMost>(scheduler + "8scheduleEPNS_10ICPPKernelE*", known);
    redirects.Add<Schedule, kMost>(scheduler + "11schedule_opEPNS_10ICPPKernelE*", known);
    redirects.Add<RunWorkloads, kMost>(scheduler + "13run_workloads" + std::string(kWorkloads),
                                       known);
  }
  redirects.Add<RunTagged>(
      "_ZN11arm_compute10IScheduler20run_tagged_workloads" + std::string(kWorkloads) + "PKc",
      known);
}

}  // namespace opline::acl
