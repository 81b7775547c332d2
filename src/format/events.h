#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opline::format {

// An event's arguments are the kArgument events just before it.
enum class EventKind : std::uint8_t {
  kStepBegin = 1,  // id: the step.
  kStepEnd = 2,
  kStepNext = 3,    // Ends the innermost step and begins `id` at the same instant.
  kRunBegin = 4,    // id: the model. detail: flags. Arguments: the phase.
  kRunEnd = 5,      // detail: a RunEnding
  kThread = 6,      // The stream now belongs to the thread `id`.
  kGap = 7,         // Events were dropped from here to the next one.
  kArgument = 8,    // It has a value in place of a time, and the id of its event.
  kScopeBegin = 9,  // id: a name, as for all that follow unless they say otherwise.
  kScopeEnd = 10,
  kResume = 11,  // Ends may follow whose begins came too early. detail 1: what is open never ends.
  kToken = 12,   // id: a token, which stands for this place. detail 1: a launch is to follow.
  kKernelBegin = 13,  // Arguments: a token.
  kKernelEnd = 14,
  kDeviceKernel = 15,  // Arguments: see DeviceArgument. detail: the flags of a launch.
  kDeviceClock = 16,   // Arguments: the device's time now.
  kSpanBegin = 17,     // Arguments: a key.
  kSpanEnd = 18,       // Arguments: the key.
  kAllocation = 19,    // Arguments: the address and size.
  kRelease = 20,       // Arguments: the address.
  kAnnotation = 21,
  kSample = 22,     // id: a backend's counter. Arguments: the bits of a double, and a token or 0.
  kReading = 23,    // id: an instrument. detail: its level. Arguments: the bits of a double.
  kRunInputs = 24,  // id: a set of inputs. Arguments: its sizes. detail: how many.
  kWaitBegin = 25,
  kWaitEnd = 26,
  kJob = 27,     // At its end. Arguments: the pool, its begin and its threads. Its workers follow.
  kWorker = 28,  // id: the thread. Arguments: its begin less the job's, its duration and busy time.
  // id: a token for a run of no thread. detail: flags. Arguments: the phase, the model, and how
  // often recording has been paused.
  kRunOpen = 29,
  kRunClose = 30,  // id: that token. detail 1: it failed. Arguments: the pauses again.
  kRunEnter = 31,  // id: a token. The thread works for its run until it leaves.
  kRunLeave = 32,
  kRunItems = 33,  // id: how many. Arguments: their context.
  // Since the thread last began, ended, entered or left a run. id: how often it was preempted.
  // Arguments: for how long, and how long it slept.
  kOffProcessor = 34,
  // In the middle of a time for which the thread was preempted. id: its length in nanoseconds. The
  // collector inserts it, so it may stand between another event and that one's arguments.
  kStall = 35,
  // Arguments: the length of the stretch that begins here; how long in it the threads that record
  // nothing ran, and waited for a processor; and how long a quota held the process back.
  kLoad = 36,
  kDeviceLost = 37,  // The process reports no more launches.
  kRunShapes = 38,   // As kRunInputs, with the shapes of the steps of the stream's last ended run.
  kPageFaults = 39,  // id: how many, in the same stretch as a kOffProcessor.
  kCodeSample = 40,  // id: the thread. detail: the CodeSiteInfo of where it was.
};

inline constexpr std::size_t kMostArguments = 48;

// Times are by the device's clock. From kQueue on they may be absent, and 0 is unknown.
enum DeviceArgument {
  kLaunchToken,
  kDevice,
  kDeviceBegin,
  kDeviceDuration,
  kQueue,
  kSinceQueued,  // Until its begin, plus 1.
  kSinceSubmitted,
  kMovedBytes,
  kSizes,  // The global and the local one, for each of three axes.
  kCapturedToken = kSizes + 6,
  kDeviceArguments
};

inline constexpr std::uint32_t kLaunchWithdrawn = 1;  // Then it has only its token.
inline constexpr std::uint32_t kLaunchByHostClock = 2;
inline constexpr std::uint32_t kLaunchCaptured = 4;  // These two say why it was withdrawn.
inline constexpr std::uint32_t kLaunchLost = 8;

// Stands for a step or a run that sampling leaves out.
inline constexpr std::uint32_t kUnsampledToken = UINT32_MAX;

inline constexpr std::uint32_t kRunWarmup = 1;
inline constexpr std::uint32_t kRunSetup = 2;
inline constexpr std::uint32_t kRunSlowed = 4;
inline constexpr std::uint32_t kRunMetered = 8;  // Any time off the processor is recorded.

// Any other value is a failure too.
enum class RunEnding : std::uint8_t { kDone = 0, kFailed = 1, kWasSetup = 2 };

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

// Gathers the arguments of a stream's next event, which may be in the next block.
class Arguments {
 public:
  using Values = std::array<std::uint64_t, kMostArguments>;

  // Returns whether the event was an argument.
  bool Collect(const Event& event) {
    if (event.kind() != EventKind::kArgument) return false;
    if (count_ < values_.size()) values_[count_++] = static_cast<std::uint64_t>(event.time_ns);
    return true;
  }
  // Those not given are 0. They last until the next call of Collect.
  const Values& Take() {
    for (std::size_t i = count_; i < taken_; ++i) values_[i] = 0;
    taken_ = std::exchange(count_, 0);
    return values_;
  }
  // For an event that takes none.
  void Drop() {
    if (count_ > 0) Take();
  }

 private:
  Values values_{};
  std::size_t count_ = 0;
  std::size_t taken_ = 0;
};

// The stream of runs that a program timed itself and reported afterwards. Rings count from 1.
inline constexpr std::uint32_t kReportedStream = 0;
// The stream of kLoad events, which the collector writes for each process.
inline constexpr std::uint32_t kLoadStream = UINT32_MAX;
// The same for its kCodeSample events.
inline constexpr std::uint32_t kSampleStream = UINT32_MAX - 1;

// Consecutive events of one stream: the payload of an events chunk.
struct EventBlock {
  std::uint32_t stream = 0;
  std::uint32_t sequence = 0;  // Counts the stream's blocks, so a lost one shows.
  std::uint32_t thread = 0;    // The stream's owner before the first event.
  std::uint64_t dropped = 0;   // Since the previous block.
  std::vector<Event> events;
  // Its thread begins or enters runs, so after a gap it may be inside one whose beginning is lost.
  bool has_own_runs = false;

  bool operator==(const EventBlock&) const = default;
};

// Reads the events of a payload a few at a time. It refers to the payload.
class EventDecoder {
 public:
  // Empty if it is no block of events. Gives `block` all but its events.
  static std::optional<EventDecoder> Open(std::string_view payload, EventBlock& block);

  // Returns how many it read: 0 at the end, or from where the payload is malformed.
  std::size_t Read(std::span<Event> out);
  bool is_malformed() const { return is_malformed_; }

 private:
  std::string_view tags_;
  std::string_view id_changes_;
  std::string_view interval_highs_;
  std::string_view interval_lows_;
  std::string_view arguments_;
  std::uint64_t time_ = 0;
  std::uint32_t id_ = 0;
  bool is_malformed_ = false;
};

std::string EncodeEvents(const EventBlock& block);
std::optional<EventBlock> DecodeEvents(std::string_view payload);

}  // namespace opline::format
