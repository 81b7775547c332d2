#include "recorder/background.h"

#include <pthread.h>

#include <csignal>

namespace opline::recorder {

BackgroundThread::BackgroundThread(const char* name, Nanos period, std::function<void()> tick) {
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
  thread_ = std::thread([this, name, period, work = std::move(tick)] {
    pthread_setname_np(pthread_self(), name);
    Loop(period, work);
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
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait_for(lock, period, [&] { return stopping_ || served_ < requested_; });
    if (stopping_) return;
    const std::uint64_t serving = requested_;
    lock.unlock();
    try {
      tick();
    } catch (const std::exception&) {
      // Out of memory. What this tick would have taken stays in the rings, or shows as missing.
    }
    lock.lock();
    served_ = serving;
    changed_.notify_all();
  }
}

}  // namespace opline::recorder
