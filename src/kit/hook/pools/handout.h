#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace opline::hook {

// Lives while a pool works on something. A pool puts its workers after the call and before the
// return, but ThreadSanitizer cannot see that in a library built without it, and has to be told.
// Workers stay unordered among themselves, so their races are still found. Elsewhere it is nothing.
class [[nodiscard]] Handout {
 public:
  explicit Handout(const void* work) : work_(work) { Release(work, kBegin); }
  Handout(const Handout&) = delete;
  ~Handout() { Acquire(work_, kEnd); }

  // Lives on a worker, from before it first reads the work.
  class [[nodiscard]] Share {
   public:
    explicit Share(const void* work) : work_(work) { Acquire(work, kBegin); }
    Share(const Share&) = delete;
    ~Share() { Release(work_, kEnd); }

   private:
    const void* work_;
  };

 private:
  enum Moment { kBegin, kEnd };

#ifdef __SANITIZE_THREAD__
  static void* Key(const void* work, Moment moment) {
    return static_cast<char*>(const_cast<void*>(work)) + moment;
  }
  static void Release(const void* work, Moment moment) { __tsan_release(Key(work, moment)); }
  static void Acquire(const void* work, Moment moment) { __tsan_acquire(Key(work, moment)); }
#else
  static void Release(const void* /*work*/, Moment /*moment*/) {}
  static void Acquire(const void* /*work*/, Moment /*moment*/) {}
#endif

  const void* work_;
};

}  // namespace opline::hook
