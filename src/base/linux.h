#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

// What glibc has only since after 2.28, which the wheel is built for.
namespace opline {

inline std::uint32_t ThreadId() { return static_cast<std::uint32_t>(syscall(SYS_gettid)); }

// It is safe between fork and exec.
inline void CloseDescriptorsFrom(int first) {
  constexpr long kCloseRange = 436;  // Linux 5.9
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  for (long fd = sysconf(_SC_OPEN_MAX); fd-- > first;) close(static_cast<int>(fd));
}

}  // namespace opline
