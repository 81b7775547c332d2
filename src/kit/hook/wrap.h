#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "kit/hook/lock.h"

// A process may hold several copies of a library, so a wrapper is told which function it stands in
// front of: each gets a thunk of its own.
namespace opline::hook {

struct Original {
  std::atomic<void*> function = nullptr;
  void* helper = nullptr;  // Whatever else the wrapper needs of that copy.
};

// Finds the function a place among the originals. Empty if they are all in use.
std::optional<std::size_t> Claim(std::span<Original> originals, void* function, void* helper);

// The first parameter of a wrapper. Calling it calls the original.
template <typename Signature>
class Next;

template <typename R, typename... Arguments>
class Next<R(Arguments...)> {
 public:
  explicit Next(const Original& original) : original_(original) {}

  R operator()(Arguments... arguments) const {
    return reinterpret_cast<R (*)(Arguments...)>(
        original_.function.load(std::memory_order_relaxed))(arguments...);
  }
  template <typename T>
  T* helper() const {
    return reinterpret_cast<T*>(original_.helper);
  }

 private:
  const Original& original_;
};

// An argument or result that is passed on unread. Functions that take only integers and pointers
// can be called with more of them than they expect.
using Word = void*;

namespace internal {

template <auto kWrapper, bool kIsGuarded, typename Copies>
struct Thunks;

template <typename R, typename... Arguments, R (*kWrapper)(Next<R(Arguments...)>, Arguments...),
          bool kIsGuarded, std::size_t... kCopy>
struct Thunks<kWrapper, kIsGuarded, std::index_sequence<kCopy...>> {
  static inline constinit std::array<Original, sizeof...(kCopy)> originals{};

  template <std::size_t kIndex>
  static R Call(Arguments... arguments) {
    const Next<R(Arguments...)> next(originals[kIndex]);
    // A signal handler has called exit, and the host's destructors are running.
    if (kIsGuarded && HoldsALock()) [[unlikely]] {
      return next(arguments...);
    }
    return kWrapper(next, arguments...);
  }
  static constexpr std::array kAll = {&Call<kCopy>...};
};

}  // namespace internal

inline constexpr std::size_t kUsualCopies = 8;

// What to call in place of `function`. Null if it has wrapped too many others. A wrapper that is
// not guarded saves a nanosecond, and must itself check HoldsALock before it takes one.
template <auto kWrapper, std::size_t kMost = kUsualCopies, bool kIsGuarded = true>
void* Wrap(void* function, void* helper = nullptr) {
  using All = internal::Thunks<kWrapper, kIsGuarded, std::make_index_sequence<kMost>>;
  const std::optional<std::size_t> index = Claim(All::originals, function, helper);
  return index ? reinterpret_cast<void*>(All::kAll[*index]) : nullptr;
}

}  // namespace opline::hook
