#pragma once

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <exception>
#include <span>
#include <string>

// Helpers for the edge between the host's calls and our code.
namespace opline::recorder {

// Keeps the host's errno, and puts off a cancellation, which could not unwind through the SDK.
class HostState {
 public:
  HostState() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  HostState(const HostState&) = delete;
  ~HostState() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// The host's malloc may report to us. While this lives, such an event must not set the thread up:
// that takes locks which the thread holds, or which another holds while waiting for it.
class InsideRecorder {
 public:
  InsideRecorder() { ++depth_; }
  InsideRecorder(const InsideRecorder&) = delete;
  ~InsideRecorder() { --depth_; }

  static bool now() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

// Marks the thread that holds the recorder's lock. The host can call us there only from a signal
// handler, as one does that calls exit.
class HoldingTheLock {
 public:
  HoldingTheLock() {
    is_held_ = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  HoldingTheLock(const HoldingTheLock&) = delete;
  ~HoldingTheLock() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_held_ = false;
  }

  static bool now() { return is_held_; }

 private:
  static inline constinit thread_local bool is_held_ = false;
};

// Runs work that allocates or calls the system, and leaves the host as it was.
template <typename Work>
auto Guarded(Work work) noexcept -> decltype(work()) {
  if (HoldingTheLock::now()) return decltype(work())();
  const HostState host;
  try {
    return work();
  } catch (const std::exception&) {
    return decltype(work())();
  }
}

inline std::string Text(const char* text) { return text != nullptr ? text : ""; }

template <typename T>
std::span<const T> Items(const T* items, std::size_t count) {
  return {items, items != nullptr ? count : 0};
}

// A caller built against another header has a shorter or longer struct. What it lacks is zero.
template <typename Info>
Info Widen(const Info* given) {
  Info info{};
  if (given != nullptr) std::memcpy(&info, given, std::min(given->size, sizeof(Info)));
  return info;
}

// The reverse: fills in as much as the caller's struct has room for.
template <typename Info>
void Narrow(Info info, Info* out) {
  if (out == nullptr) return;
  info.size = out->size;
  std::memcpy(out, &info, std::min(out->size, sizeof(Info)));
}

}  // namespace opline::recorder
