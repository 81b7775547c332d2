#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/byte_stream.h"
#include "base/units.h"
#include "profile/profile.h"

// Chrome's trace event format, which ONNX Runtime, PyTorch and ONE write too.
namespace opline::trace_events {

// Its texts last until the next event. A string is unescaped, and any other value is its JSON.
struct Event {
  static constexpr std::size_t kMostArguments = 12;

  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  std::string_view time;
  std::string_view duration;
  std::array<std::string_view, kMostArguments> arguments;

  // Both are empty unless the event has a time, and a duration that is not negative.
  std::optional<std::pair<Nanos, Nanos>> Span() const;
};

struct Damage {
  std::size_t events = 0;
  std::size_t unreadable = 0;
  bool left_open = false;  // It ends between two events.
  bool cut_off = false;

  void NoteIn(Profile& profile) const;
};

// Whether the text begins as an array of objects, or as an object that has `traceEvents`.
bool LooksLikeTrace(std::string_view first_bytes);

// Given an event that is not JSON, and perhaps text after it, returns the same as it was meant.
using Repair = std::optional<std::string> (*)(std::string_view text);

// Holds only a little of the file at a time. Of each event's `args`, it reads those named.
Result<Damage> Read(ByteStream& input, std::span<const std::string_view> arguments,
                    const std::function<void(const Event&)>& on_event, Repair repair = nullptr);

}  // namespace opline::trace_events
