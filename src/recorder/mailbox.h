#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace opline::recorder {

enum class LetterKind : std::uint32_t {
  kDescriptions = 1,  // A format::Descriptions.
  kEvents = 2,        // A block of format::kReportedStream.
  kRemoval = 3,       // Its model will run no more.
};

struct Letter {
  LetterKind kind;
  std::uint32_t model;
  std::string payload;
};

// A queue in shared memory for all that is not a thread's event. One process writes it and the
// collector reads it, and neither ever waits for the other.
class Mailbox {
 public:
  // With room for a payload of this size at least.
  static Result<Mailbox> Create(std::size_t payload_bytes, UniqueFd& fd);
  static Result<Mailbox> Open(int fd);

  // Returns whether there was room.
  bool Post(LetterKind kind, std::uint32_t model, std::string_view payload);
  void CountDrop(LetterKind kind);
  bool has_been_read() const { return header().tail > 0; }

  // Empty if there is none, or if the program has written over the queue.
  std::optional<Letter> Take();
  bool is_broken() const { return is_broken_; }
  std::uint64_t dropped_runs() const { return header().dropped_runs; }
  std::uint64_t dropped_descriptions() const { return header().dropped_descriptions; }

 private:
  struct Header {
    std::atomic<std::uint64_t> head;  // In bytes ever written, and read.
    std::atomic<std::uint64_t> tail;
    std::atomic<std::uint64_t> dropped_runs;
    std::atomic<std::uint64_t> dropped_descriptions;
  };
  struct Envelope {
    LetterKind kind;
    std::uint32_t model;
    std::uint64_t size;
  };

  static Result<Mailbox> Map(int fd, std::size_t size);
  Header& header() const { return *static_cast<Header*>(memory_.data()); }
  char* bytes() const { return static_cast<char*>(memory_.data()) + sizeof(Header); }
  std::size_t capacity() const { return memory_.bytes().size() - sizeof(Header); }
  void CopyIn(const void* from, std::size_t size);
  void CopyOut(void* to, std::size_t size);

  Mapping memory_;
  std::uint64_t position_ = 0;  // This side's own, which the other cannot change.
  bool is_broken_ = false;
};

}  // namespace opline::recorder
