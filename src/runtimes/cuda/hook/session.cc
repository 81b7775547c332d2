// The driver calls InitializeInjection as it starts. CUPTI serves one tool at a time, so we stop as
// soon as the program wants it for itself.
#include <opline/opline.h>

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/gpu_attributes.h"
#include "base/strings.h"
#include "kit/hook/environment.h"
#include "kit/hook/module.h"
#include "kit/hook/redirect.h"
#include "kit/hook/run.h"
#include "runtimes/cuda/hook/activity.h"
#include "runtimes/cuda/hook/calls.h"
#include "runtimes/cuda/hook/cupti.h"

namespace opline::cuda {
namespace {

constexpr std::array kKinds = {kDeviceKind, kKernelKind, kCopyKind, kPeerCopyKind, kSetKind};
// What CUPTI still holds is lost if the program is killed.
constexpr std::chrono::milliseconds kFlushEvery(100);
constexpr const char* kOtherTool = "the program uses CUPTI itself, as torch.profiler and Nsight do";

// It is held while CUPTI is started, flushed or stopped.
constinit std::mutex g_mutex;
// The process that is being traced. A forked child cannot use CUDA.
std::atomic<pid_t> g_owner = 0;
std::atomic<bool> g_has_other_tool = false;
void* g_subscriber = nullptr;
constinit thread_local bool g_is_own_call = false;

void Release() {
  g_cupti.cuptiUnsubscribe(g_subscriber);
  for (const std::uint32_t kind : kKinds) g_cupti.cuptiActivityDisable(kind);
}

// Returns whether it was running.
bool Stop(bool releases) {
  if (g_owner != getpid() || hook::HoldsALock()) return false;
  const std::scoped_lock lock(g_mutex);
  if (g_owner.exchange(0) == 0) return false;
  if (releases) Release();
  g_cupti.cuptiActivityFlushAll(kForcedFlush);
  ReportLosses();
  return true;
}

void GiveWay() {
  if (g_is_own_call) return;
  g_has_other_tool = true;
  if (!Stop(true)) return;
  opline_report_device_lost();
  opline_warn(
      0,
      (std::string("CUDA's kernels were recorded only for a while, since ") + kOtherTool).c_str());
}

void* FlushNowAndThen(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "opline-cuda");
  for (;;) {
    std::this_thread::sleep_for(kFlushEvery);
    const std::scoped_lock lock(g_mutex);
    if (g_owner == 0) return nullptr;
    CompareClocks();
    g_cupti.cuptiActivityFlushAll(0);
  }
}

// The program's signals must not go to it.
void StartFlusher() {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, FlushNowAndThen, nullptr) == 0)
    pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// Returns what went wrong, if anything.
std::string Start() {
  const hook::Assigned own(g_is_own_call, true);
  const std::scoped_lock lock(g_mutex);
  if (g_has_other_tool) return kOtherTool;
  if (std::string problem = g_cupti.Bind(); !problem.empty()) return problem;
  int result = g_cupti.cuptiSubscribe(&g_subscriber, OnCall, nullptr);
  if (result == kHasSubscriber) return kOtherTool;
  const bool has_subscribed = result == kSuccess;
  CompareClocks();
  if (result == kSuccess) result = g_cupti.cuptiActivityRegisterCallbacks(LendBuffer, ReadBuffer);
  if (result == kSuccess) result = WatchCalls(g_subscriber);
  for (const std::uint32_t kind : kKinds) {
    if (result == kSuccess) result = g_cupti.cuptiActivityEnable(kind);
  }
  if (result != kSuccess) {
    if (has_subscribed) Release();
    return "CUPTI does not work here (" + g_cupti.TextOf(result) + ")";
  }
  g_owner = getpid();
  opline_set_property(0, kDeviceTimerKey, "CUPTI");
  std::atexit([] { Stop(false); });
  StartFlusher();
  return "";
}

using hook::Word;

int OtherToolCalls(hook::Next<int(Word, Word, Word, Word)> next, Word a, Word b, Word c, Word d) {
  GiveWay();
  return next(a, b, c, d);
}

}  // namespace
}  // namespace opline::cuda

void opline::hook::Attach(const Library& library) {
  const char* injected = std::getenv(cuda::kInjectionVariable);
  if (injected == nullptr || !Contains(injected, kModulePrefix) ||
      !OffersUnhooked(library, "cuptiSubscribe"))
    return;
  Redirects redirects(library);
  constexpr std::size_t kMostFunctions = 32;
  for (const char* name :
       {"cuptiSubscribe*", "cuptiActivityRegister*", "cuptiActivityEnable", "cuptiFinalize"})
    redirects.Add<cuda::OtherToolCalls, kMostFunctions>(name);
}

// Returning 0 could make the driver fail.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static constinit std::atomic<bool> has_started = false;
  if (has_started.exchange(true)) return 1;
  if (const std::string problem = opline::cuda::Start(); !problem.empty())
    opline_warn(0, ("CUDA's kernels are not recorded: " + problem).c_str());
  return 1;
}
