#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

#include "kit/hook/shared_state.h"

namespace opline::hook {

// The host can find this true only in a signal handler, or in what that calls: exit, or fork.
inline bool HoldsALock() { return g_locks_held > 0; }

// Holds the one mutex of its `Tag`, which a forked child never inherits locked. Nothing of the
// host's is called under it, and no other such lock is taken.
template <typename Tag>
class [[nodiscard]] Lock {
 public:
  Lock() {
    pthread_once(&once_, [] {
      const auto unlock = [] {
        if (!HoldsALock()) mutex_.unlock();
      };
      const auto lock = [] {
        if (!HoldsALock()) mutex_.lock();
      };
      pthread_atfork(lock, unlock, unlock);
    });
    ++g_locks_held;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    mutex_.lock();
  }
  Lock(const Lock&) = delete;
  ~Lock() {
    mutex_.unlock();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    --g_locks_held;
  }

 private:
  static inline pthread_once_t once_ = PTHREAD_ONCE_INIT;
  static inline constinit std::mutex mutex_;
};

// The process's one T, locked for as long as this lives. It is never destroyed, as the host's
// threads may outlive static destructors.
template <typename T>
class [[nodiscard]] Shared : Lock<T> {
 public:
  Shared() {
    if (value_ == nullptr) value_ = new T();
  }
  T* operator->() const { return value_; }
  T& operator*() const { return *value_; }

 private:
  static inline T* value_ = nullptr;
};

}  // namespace opline::hook
