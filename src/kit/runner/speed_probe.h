#pragma once

#include <cstdint>

#include "base/units.h"

namespace opline::runner {

// The time of a fixed amount of arithmetic, some tens of microseconds. It touches no memory, so the
// next run finds the caches as they were. Recordings are compared by it: the loop must never
// change.
inline Nanos TimeSpeedProbe() {
  constexpr int kRounds = 20'000;
  const Nanos begin = MonotonicNow();
  std::uint64_t rounds = kRounds;
#if defined(__x86_64__)
  asm volatile(
      ".irp r,0,1,2,3,4,5,6,7,8\n xorps %%xmm\\r, %%xmm\\r\n .endr\n"
      "1: .irp r,0,1,2,3,4,5,6,7\n mulps %%xmm8, %%xmm\\r\n .endr\n"
      "dec %0\n jnz 1b"
      : "+r"(rounds)::"cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8");
#else
  asm volatile(
      ".irp r,0,1,2,3,4,5,6,7,8\n movi v\\r\\().4s, 0\n .endr\n"
      "1: .irp r,0,1,2,3,4,5,6,7\n fmul v\\r\\().4s, v\\r\\().4s, v8.4s\n .endr\n"
      "subs %0, %0, 1\n b.ne 1b"
      : "+r"(rounds)::"cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8");
#endif
  return MonotonicNow() - begin;
}

}  // namespace opline::runner
