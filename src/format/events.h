#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opline::format {

enum class EventKind : std::uint8_t {
  kStepBegin = 1,  // id: the step.
  kStepEnd = 2,    // id: the step.
  kStepNext = 3,   // Ends the innermost step and begins `id` at the same instant.
  kRunBegin = 4,   // id: the model. detail: phase << kRunFlagBits | flags.
  kRunEnd = 5,     // id: the model.
  kThread = 6,     // The stream now belongs to the thread `id`.
  kGap = 7,        // Events were dropped from here to the next one.
};

inline constexpr int kRunFlagBits = 4;
inline constexpr std::uint32_t kRunWarmup = 1;
inline constexpr std::uint32_t kRunSetup = 2;

struct Event {
  std::int64_t time_ns;
  std::uint32_t id;
  std::uint32_t tag;  // detail << 8 | kind

  EventKind kind() const { return static_cast<EventKind>(tag & 0xFF); }
  std::uint32_t detail() const { return tag >> 8; }
  bool operator==(const Event&) const = default;
};

constexpr std::uint32_t Tag(EventKind kind, std::uint32_t detail = 0) {
  return detail << 8 | static_cast<std::uint32_t>(kind);
}

// The stream of runs that a program timed itself and reported afterwards. Rings count from 1.
inline constexpr std::uint32_t kReportedStream = 0;

// Consecutive events of one stream: the payload of an events chunk.
struct EventBlock {
  std::uint32_t stream = 0;
  std::uint32_t sequence = 0;  // Counts the stream's blocks, so a lost one shows.
  std::uint32_t thread = 0;    // The stream's owner before the first event.
  std::uint64_t dropped = 0;   // Since the previous block.
  std::vector<Event> events;

  bool operator==(const EventBlock&) const = default;
};

std::string EncodeEvents(const EventBlock& block);
std::optional<EventBlock> DecodeEvents(std::string_view payload);

}  // namespace opline::format
