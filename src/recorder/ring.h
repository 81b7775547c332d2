#pragma once

#include <atomic>
#include <cstdint>

#include "base/files.h"
#include "base/result.h"
#include "format/events.h"
#include "recorder/clock.h"

// A single-writer, single-reader queue of events in memory that two processes can share.
namespace opline::recorder {

inline constexpr std::uint32_t kRingLayout = 1;
inline constexpr std::uint64_t kMinRingRecords = 1 << 6;
inline constexpr std::uint64_t kDefaultRingRecords = 1 << 18;
inline constexpr std::uint64_t kMaxRingRecords = 1 << 26;

struct Record {
  std::uint64_t ticks;
  std::uint32_t id;
  std::uint32_t tag;
};

// The records follow it. Each side writes to a cache line of its own.
struct RingHeader {
  std::uint32_t layout;
  ClockKind clock;
  alignas(128) std::atomic<std::uint64_t> head;  // Records ever written.
  std::atomic<std::uint64_t> dropped;
  alignas(128) std::atomic<std::uint64_t> tail;  // Records ever read.
};

class Ring {
 public:
  // `records` is a power of two. `fd` receives the descriptor to hand to the reader.
  static Result<Ring> Create(std::uint64_t records, ClockKind clock, UniqueFd& fd);
  static Result<Ring> Open(int fd);

  RingHeader& header() const { return *static_cast<RingHeader*>(memory_.data()); }
  Record* records() const { return reinterpret_cast<Record*>(&header() + 1); }
  std::uint64_t capacity() const { return capacity_; }

 private:
  static Result<Ring> Map(int fd, std::uint64_t records);

  Mapping memory_;
  std::uint64_t capacity_ = 0;
};

// The writing end. It has no destructor and starts as zeros, so that it costs nothing to keep in
// thread-local storage.
class RingWriter {
 public:
  void Attach(const Ring& ring);
  bool attached() const { return header_ != nullptr; }

  bool HasRoom() const { return head_ < limit_; }
  // For when HasRoom is false: looks at how far the reader has got. If the ring is still full, it
  // counts a drop, because waiting would distort the step being timed.
  bool FindRoomOrCountDrop();

  void Write(std::uint32_t tag, std::uint32_t id) {
    records_[head_ & mask_] = {ReadClock(clock_), id, tag};
    header_->head.store(++head_, std::memory_order_release);
    // The reader has taken these lines, and the host's next atomic operation would wait for a
    // store that missed.
    const Record* ahead = &records_[(head_ + 16) & mask_];
#if defined(__x86_64__)
    asm("prefetchw %0" : : "m"(*ahead));
#else
    __builtin_prefetch(ahead, 1);
#endif
  }

 private:
  std::uint64_t head_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t mask_ = 0;
  Record* records_ = nullptr;
  RingHeader* header_ = nullptr;
  ClockKind clock_ = ClockKind::kMonotonic;
  bool dropping_ = false;
};

}  // namespace opline::recorder
