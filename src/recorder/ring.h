#pragma once

#include <opline/opline.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "base/files.h"
#include "base/result.h"
#include "format/events.h"
#include "recorder/clock.h"

// A queue of events with one writer, in memory that two processes can share.
namespace opline::recorder {

inline constexpr std::uint32_t kRingLayout = 1;
inline constexpr std::uint64_t kMinRingRecords = 1 << 6;
inline constexpr std::uint64_t kDefaultRingRecords = 1 << 18;
inline constexpr std::uint64_t kMaxRingRecords = 1 << 26;

using Record = opline_internal_record;

// Each has a position of its own. The writer overtakes neither.
enum class RingReader { kRecording, kListeners };

// The records follow it. Each side writes to a cache line of its own.
struct RingHeader {
  static constexpr std::uint64_t kNoReader = UINT64_MAX;

  std::uint32_t layout;
  ClockKind clock;
  std::atomic<std::uint32_t> thread;  // That writes it now.
  alignas(128) std::uint64_t head;    // Records ever written. Atomic, but C code writes it.
  std::atomic<std::uint64_t> dropped;
  alignas(128) std::array<std::atomic<std::uint64_t>, 2> tails;
};

class Ring {
 public:
  // `records` is a power of two. If `fd` is given, it receives a descriptor for another process,
  // and everything is kept for that from the start.
  static Result<std::shared_ptr<Ring>> Create(std::uint64_t records, ClockKind clock, UniqueFd* fd);
  static Result<std::shared_ptr<Ring>> Open(int fd);

  RingHeader& header() const { return *static_cast<RingHeader*>(memory_.data()); }
  Record* records() const { return reinterpret_cast<Record*>(&header() + 1); }
  std::uint64_t capacity() const { return capacity_; }

 private:
  static Result<std::shared_ptr<Ring>> Map(int fd, std::uint64_t records);

  Mapping memory_;
  std::uint64_t capacity_ = 0;
};

// The writing end. It has no destructor and starts as zeros, so that it costs nothing to keep in
// thread-local storage.
class RingWriter {
 public:
  void Attach(const Ring& ring);
  bool attached() const { return header_ != nullptr; }
  // For the inline code in programs.
  opline_internal_writer& shared() { return writer_; }
  bool uses_cpu_counter() const { return clock_ == ClockKind::kCpuCounter; }

  // Writes an event whole, or counts a drop: waiting would distort the step being timed.
  void Write(std::uint32_t tag, std::uint32_t id,
             std::initializer_list<std::uint64_t> arguments = {}) {
    Write(tag, id, std::span(arguments));
  }
  void Write(std::uint32_t tag, std::uint32_t id, std::span<const std::uint64_t> arguments) {
    if (writer_.head + arguments.size() >= writer_.limit && !FindRoom(arguments.size() + 1)) return;
    for (const std::uint64_t argument : arguments) {
      opline_internal_write(&writer_, argument, format::Tag(format::EventKind::kArgument), id);
    }
    opline_internal_write(&writer_, ReadClock(clock_), tag, id);
  }

 private:
  bool FindRoom(std::uint64_t records);

  opline_internal_writer writer_{};
  RingHeader* header_ = nullptr;
  ClockKind clock_ = ClockKind::kMonotonic;
  bool dropping_ = false;
};

// A reading end. It trusts nothing in the ring, which the writer's process can overwrite.
class RingCursor {
 public:
  // Starts at the oldest record kept for this reader; if none was kept, at the next one written.
  RingCursor(std::shared_ptr<Ring> ring, RingReader reader);
  RingCursor(RingCursor&&) noexcept = default;
  RingCursor& operator=(RingCursor&&) = delete;
  ~RingCursor();

  // More than the capacity means that the ring was overwritten.
  std::uint64_t Waiting() const;
  std::uint64_t capacity() const { return ring_->capacity(); }
  // Replaces `events` with the next `count` of those waiting, in monotonic time.
  void Read(std::uint64_t count, const TickConverter& converter,
            std::vector<format::Event>& events);
  // Since the last call.
  std::uint64_t TakeDrops();

 private:
  std::shared_ptr<Ring> ring_;
  std::atomic<std::uint64_t>* shared_tail_;
  ClockKind clock_;
  std::uint64_t tail_;
  std::uint64_t dropped_ = 0;
  std::int64_t latest_ns_ = 0;
};

}  // namespace opline::recorder
