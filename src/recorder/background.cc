#include "recorder/background.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "base/byte_stream.h"
#include "base/strings.h"
#include "recorder/guarded.h"

namespace opline::recorder {
namespace {

std::atomic<int> g_running = 0;

// A program whose main thread called pthread_exit ends with its last thread, and ours must not
// count. The main thread stays in the list as a zombie.
void ExitIfHostHasEnded() {
  const InsideRecorder inside;
  auto file = ByteStream::Open("/proc/self/status");
  const int ours = g_running;
  const std::string_view status = file ? file->Peek(1 << 12) : "";
  if (!Contains(status, "\nState:\tZ") ||
      !Contains(status, "\nThreads:\t" + std::to_string(ours + 1) + "\n"))
    return;
  // The exit handlers wait for this thread, so they need another.
  static std::atomic_flag exiting;
  if (!exiting.test_and_set()) std::thread([] { std::exit(0); }).detach();
}

}  // namespace

void BackgroundThread::ForgetAll() { g_running = 0; }

BackgroundThread::BackgroundThread(const char* name, Nanos period, bool may_record,
                                   std::function<void()> tick) {
  // A new thread inherits the mask. Blocked, SIGXFSZ and SIGPIPE only make a write fail.
  struct BlockSignals {
    BlockSignals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &previous);
    }
    ~BlockSignals() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
    sigset_t previous{};
  } const blocked;
  thread_ = std::thread([this, name, period, may_record, work = std::move(tick)] {
    std::optional<InsideRecorder> inside;
    if (!may_record) inside.emplace();
    ++g_running;
    pthread_setname_np(pthread_self(), name);
    Loop(period, work);
    --g_running;
  });
}

BackgroundThread::~BackgroundThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void BackgroundThread::TickNow() {
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = ++requested_;
  changed_.notify_all();
  changed_.wait(lock, [&] { return served_ >= ticket; });
}

void BackgroundThread::Loop(Nanos period, const std::function<void()>& tick) {
  constexpr std::chrono::milliseconds kCheckHostEvery(500);
  Nanos next_check = MonotonicNow() + kCheckHostEvery;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait_for(lock, period, [&] { return stopping_ || served_ < requested_; });
    if (stopping_) return;
    const std::uint64_t serving = requested_;
    lock.unlock();
    try {
      tick();
      if (MonotonicNow() >= next_check) {
        next_check = MonotonicNow() + kCheckHostEvery;
        ExitIfHostHasEnded();
      }
    } catch (const std::exception&) {
      // Out of memory. What this tick would have taken stays in the rings, or shows as missing.
    }
    lock.lock();
    served_ = serving;
    changed_.notify_all();
  }
}

}  // namespace opline::recorder
