#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/code_kind.h"
#include "base/units.h"

// What a profile holds besides runs and steps.
namespace opline {

enum class ModelId : std::uint32_t {};
enum class StepId : std::uint32_t {};
enum class RunId : std::uint32_t {};
enum class ProcessId : std::uint32_t {};
enum class NameId : std::uint32_t {};
enum class ScopeId : std::uint32_t {};
enum class CounterId : std::uint32_t {};
enum class InputsId : std::uint32_t {};
enum class ShapesId : std::uint32_t {};
enum class SiteId : std::uint32_t {};
enum class SizesId : std::uint32_t {};

inline constexpr RunId kNoRun{UINT32_MAX};
inline constexpr NameId kNoName{0};

// Where in a program's work something happened.
struct Place {
  std::optional<StepId> step;
  RunId run = kNoRun;
};

// The ranges of a kernel on a device. An extent of 0 is absent.
struct WorkSize {
  std::array<std::uint64_t, 3> global{};
  std::array<std::uint64_t, 3> local{};
  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, about the 0 that this compares with.
  auto operator<=>(const WorkSize&) const = default;
};

// Work that a step handed to a device.
struct DeviceKernel {
  NameId name{};
  NameId device{};
  NameId queue = kNoName;
  Place place;
  std::optional<Nanos> begin;  // Empty if the device's clock was never tied to the host's.
  Nanos duration{};
  // How long before its beginning these happened.
  std::optional<Nanos> since_queued;
  std::optional<Nanos> since_submitted;
  WorkSize size;
  std::uint64_t bytes = 0;  // Moved, if it is a transfer.
  // A replay executes no step on the host, so each one's first kernel counts as its call.
  bool counts_as_call = false;
};

// One thread's part in a job.
struct Worker {
  Nanos end() const { return begin + duration; }

  std::uint32_t thread = 0;
  Nanos begin{};
  Nanos duration{};
  Nanos busy{};
  Nanos in_steps{};  // The part of its duration that its thread spent in steps.
};

// Work that a step handed to other threads.
struct Job {
  NameId name{};
  NameId pool = kNoName;
  Place place;
  std::uint32_t threads = 0;            // Idle ones too.
  std::optional<std::uint32_t> caller;  // The thread that it held up, from `begin` for `duration`.
  Nanos begin{};
  Nanos duration{};
  std::vector<Worker> workers;  // Empty if their times are unknown.
  Nanos caller_in_steps{};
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
  std::optional<Nanos> begin{};
  std::uint32_t thread = 0;  // 0 if it may have ended on another.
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
  std::string unavailable;       // Why, if it is.
  std::optional<Level> around;   // For an instrument: the finest level at which it measures.
  bool times_transfers = false;  // Each value is the length of a device's copy, from its time on.
};

struct CounterValue {
  CounterId counter{};
  Place place;
  std::optional<Counter::Level> around;  // Empty for a backend's.
  double value = 0;
  std::optional<Nanos> time{};
};

// A place in the code at which samples fell.
struct CodeSite {
  CodeKind kind = CodeKind::kUnknown;
  std::string function{};  // Empty if it has no symbol.
};

// Where a thread was at one moment of its work for a step.
struct CodeSample {
  StepId step{};
  RunId run = kNoRun;
  SiteId site{};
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
