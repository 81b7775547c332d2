#include "replay/device_reader.h"

#include <algorithm>

namespace opline::replay {
namespace {

// Longer than this, it is a mistake, and sums of such would overflow.
constexpr std::uint64_t kLongestNs = std::uint64_t{1} << 48;

// A device's clock may start anywhere, and only differences matter.
Nanos DeviceTime(std::uint64_t bits) { return Nanos(bits % kMaxTimeNs); }

std::optional<Nanos> Since(std::uint64_t stored) {
  return stored - 1 > kLongestNs ? std::nullopt : std::optional(Nanos(stored - 1));
}

}  // namespace

void DeviceReader::AddKernel(format::SourceId source, const format::Event& event,
                             const format::Arguments::Values& arguments) {
  const auto token_id = static_cast<std::uint32_t>(arguments[format::kLaunchToken]);
  Token* const token = origins_.FindToken(source, token_id);
  if (token != nullptr) token->awaits_launch = false;
  if ((event.detail() & format::kLaunchWithdrawn) != 0) {
    if (token != nullptr) NoteWithdrawal(*token, event.detail());
    return;
  }
  const std::uint64_t duration = arguments[format::kDeviceDuration];
  if (duration > kLongestNs) {
    ++backward_;
    return;
  }
  const auto name = [&](std::uint64_t id) {
    return reading_.catalog.FindName(source, static_cast<std::uint32_t>(id));
  };
  DeviceKernel kernel{.name = name(event.id),
                      .device = name(arguments[format::kDevice]),
                      .queue = name(arguments[format::kQueue]),
                      .begin = DeviceTime(arguments[format::kDeviceBegin]),
                      .duration = Nanos(duration),
                      .since_queued = Since(arguments[format::kSinceQueued]),
                      .since_submitted = Since(arguments[format::kSinceSubmitted]),
                      .bytes = std::min(arguments[format::kMovedBytes], kLongestNs)};
  // It was launched before the excerpt begins.
  if (token_id != 0 && token == nullptr && reading_.profile.is_excerpt) return;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    kernel.size.global[axis] = arguments[format::kSizes + 2 * axis];
    kernel.size.local[axis] = arguments[format::kSizes + 2 * axis + 1];
  }
  const bool is_by_host_clock = (event.detail() & format::kLaunchByHostClock) != 0;
  if (!is_by_host_clock) MoveToHostClock(token, kernel);
  FindPlace(source, token, Nanos(event.time_ns), kernel);
  if (const auto captured = static_cast<std::uint32_t>(arguments[format::kCapturedToken]))
    TakeStepOfCapture(source, captured, kernel);
  if (is_by_host_clock) ExtendRun(kernel);
  reading_.Emit(&Window::kernels, kernel, kernel.place.run);
}

void DeviceReader::NoteWithdrawal(const Token& token, std::uint32_t flags) const {
  if (reading_.survey == nullptr || token.origin.place.run == kNoRun) return;
  Run& run = reading_.survey->profile.runs[token.origin.place.run];
  run.lacks_kernels = run.lacks_kernels || (flags & format::kLaunchLost) != 0;
  run.captures = run.captures || (flags & format::kLaunchCaptured) != 0;
}

void DeviceReader::TakeStepOfCapture(format::SourceId source, std::uint32_t token,
                                     DeviceKernel& kernel) {
  const Token* captured = origins_.FindToken(source, token);
  if (captured == nullptr) ++replays_of_unseen_captures_;
  if (captured == nullptr || !captured->origin.place.step) return;
  kernel.counts_as_call =
      captured->is_first_launch && captured->origin.place.step != kernel.place.step;
  kernel.place.step = captured->origin.place.step;
}

void DeviceReader::ExtendRun(const DeviceKernel& kernel) const {
  if (reading_.survey == nullptr || kernel.place.run == kNoRun) return;
  Run& run = reading_.survey->profile.runs[kernel.place.run];
  const Nanos begin = kernel.begin.value_or(Nanos(0)), end = begin + kernel.duration;
  if (end - run.begin > kLongestDuration) return;
  const Run::OnDevice so_far = run.device.value_or(Run::OnDevice{begin, end});
  run.device = {std::min(so_far.begin, begin), std::max(so_far.end, end)};
}

void DeviceReader::MoveToHostClock(const Token* token, DeviceKernel& kernel) const {
  const Nanos begin = kernel.begin.value_or(Nanos(0));
  const Nanos queued = begin - kernel.since_queued.value_or(Nanos(0));
  std::optional<Nanos> offset;
  if (reading_.survey != nullptr && token != nullptr && kernel.since_queued)
    reading_.survey->hindsight.clocks.AddLaunch(kernel.device, queued, token->taken);
  const bool launch_is_known = token != nullptr && !token->origin.is_lost;
  if (reading_.survey == nullptr || (!launch_is_known && !reading_.is_first_survey()))
    offset = reading_.hindsight.clocks.OffsetAt(kernel.device, queued);
  kernel.begin = offset ? std::optional(begin + *offset) : std::nullopt;
}

void DeviceReader::FindPlace(format::SourceId source, const Token* token, Nanos reported,
                             DeviceKernel& kernel) const {
  // It may be reported from within any later step, so only a token can say whose it is.
  const bool launch_is_known = token != nullptr && !token->origin.is_lost;
  if (launch_is_known) kernel.place = token->origin.place;
  if (kernel.place.step || kernel.place.run != kNoRun) return;
  // The first survey does not know the clocks yet, so the kernel may lie in any run.
  if (!launch_is_known && reading_.is_first_survey())
    reading_.IndexForWork(Nanos::min(), Nanos::max());
  // A runtime may launch from a thread of its own.
  kernel.place.run = reading_.RunAround(
      {ProcessId{source}}, launch_is_known ? token->origin.time : kernel.begin.value_or(reported));
}

void DeviceReader::AddClockReading(format::SourceId source, const format::Event& event,
                                   std::uint64_t device_time) {
  if (!reading_.is_first_survey()) return;
  reading_.survey->hindsight.clocks.AddReading(reading_.catalog.FindName(source, event.id),
                                               DeviceTime(device_time), Nanos(event.time_ns));
}

}  // namespace opline::replay
