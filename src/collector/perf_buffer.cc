#include "collector/perf_buffer.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "recorder/stock_instruments.h"

namespace opline {

Result<PerfBuffer> PerfBuffer::Open(perf_event_attr attributes, pid_t thread, std::size_t bytes) {
  attributes.size = sizeof(attributes);
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const UniqueFd event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return Error{recorder::WhyNoPerf(errno)};
  const auto page = static_cast<std::size_t>(getpagesize());
  bytes = page + std::max(page, bytes);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (data == MAP_FAILED) return Error{"cannot map a buffer for perf events: " + ErrnoText(errno)};
  return PerfBuffer(Mapping(data, bytes));
}

}  // namespace opline
