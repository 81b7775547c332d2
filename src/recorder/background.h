#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/units.h"

namespace opline::recorder {

// A thread of ours in someone else's process: it takes none of their signals and throws nothing.
class BackgroundThread {
 public:
  // Unless `may_record`, events from the thread are ignored.
  BackgroundThread(const char* name, Nanos period, bool may_record, std::function<void()> tick);
  // Waits for a tick in progress.
  ~BackgroundThread();

  // Returns once a tick that began after this call has ended.
  void TickNow();

  // In a forked child, which has none of them.
  static void ForgetAll();

 private:
  void Loop(Nanos period, const std::function<void()>& tick);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t requested_ = 0;
  std::uint64_t served_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace opline::recorder
