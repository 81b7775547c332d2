#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"

// What a profile holds besides runs and steps.
namespace opline {

enum class ModelId : std::uint32_t {};
enum class StepId : std::uint32_t {};
enum class RunId : std::uint32_t {};
enum class NameId : std::uint32_t {};
enum class ScopeId : std::uint32_t {};
enum class CounterId : std::uint32_t {};

inline constexpr RunId kNoRun{UINT32_MAX};
inline constexpr NameId kNoName{0};

// Where in a program's work something happened.
struct Place {
  std::optional<StepId> step;
  RunId run = kNoRun;
};

// Work that a step handed to another thread or to a device.
struct Kernel {
  NameId name{};
  std::optional<NameId> device;
  Place place;
  std::optional<Nanos> begin;  // Empty if the device's clock was never tied to the host's.
  Nanos duration{};
};

struct Scope {
  std::optional<ScopeId> parent;
  NameId name{};
};

struct ScopeSpan {
  ScopeId scope{};
  RunId run = kNoRun;
  Nanos duration{};
  Nanos self{};  // Without the scopes nested in it.
};

// A backend's counter or an instrument.
struct Counter {
  enum class Level : std::uint8_t { kRecording, kRun, kStep };

  std::string backend;
  std::string category;
  std::string name;
  std::string description;
  std::string unit;
  std::string device;
  std::string set;
  std::optional<std::uint32_t> core;
  bool absolute = false;
  bool selected = false;
  std::string unavailable;      // Why, if it is.
  std::optional<Level> around;  // For an instrument: the finest level at which it measures.
};

struct Sample {
  CounterId counter{};
  Place place;
  std::optional<Counter::Level> around;  // Empty for a backend's.
  double value = 0;
};

struct MemoryEvent {
  enum class Kind : std::uint8_t { kAllocation, kRelease, kAnnotation };

  Kind kind{};
  std::uint32_t process = 0;
  Nanos time{};
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  NameId name{};
  Place place;
};

}  // namespace opline
