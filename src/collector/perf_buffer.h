#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/files.h"

namespace opline {

// The records of one perf event on one thread. The mapping keeps the event alive, so it needs no
// descriptor.
class PerfBuffer {
 public:
  // It adds what every event of ours has: the monotonic clock, and nothing of the kernel.
  // Without privilege, all buffers together may be only a few megabytes.
  static Result<PerfBuffer> Open(perf_event_attr attributes, pid_t thread, std::size_t bytes);
  PerfBuffer() = default;

  // Calls `visit(header, word)` for each new record. `word(i)` is the i-th word after its header.
  void Read(const auto& visit) {
    if (mapping_.data() == nullptr) return;
    auto& page = *static_cast<perf_event_mmap_page*>(mapping_.data());
    // Records are made of such words, so none is split where the buffer wraps.
    const auto read_word = [&](std::uint64_t position, auto word) {
      static_assert(sizeof(word) == sizeof(std::uint64_t));
      std::memcpy(&word, &mapping_.bytes()[page.data_offset + position % page.data_size],
                  sizeof(word));
      return word;
    };
    const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
    for (std::uint64_t next = page.data_tail; next < head;) {
      const perf_event_header header = read_word(next, perf_event_header());
      visit(header, [&](std::size_t i) {
        return read_word(next + sizeof(header) * (i + 1), std::uint64_t());
      });
      next += header.size;
    }
    std::atomic_ref(page.data_tail).store(head, std::memory_order_release);
  }

 private:
  explicit PerfBuffer(Mapping mapping) : mapping_(std::move(mapping)) {}

  Mapping mapping_;
};

}  // namespace opline
