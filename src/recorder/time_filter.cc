#include "recorder/time_filter.h"

namespace opline::recorder {
namespace {

using format::EventKind;

// How long a device may take over what was launched within the period.
constexpr std::chrono::seconds kLaunchGrace(10);

bool IsNeeded(Period period, const format::Event& event) {
  const Nanos time(event.time_ns);
  const EventKind kind = event.kind();
  if (kind == EventKind::kThread) return true;
  if (time >= period.end)
    return kind == EventKind::kDeviceKernel && time - period.end < kLaunchGrace;
  // Memory in use is the sum of all that went before.
  return time >= period.begin || kind == EventKind::kAllocation || kind == EventKind::kRelease ||
         kind == EventKind::kAnnotation || kind == EventKind::kGap;
}

}  // namespace

bool TimeFilter::Apply(Period period, format::EventBlock& block) {
  std::vector<format::Event> kept;
  bool matters = false;
  for (const format::Event& event : block.events) {
    if (event.kind() == EventKind::kArgument) {
      if (arguments_.size() < format::kDeviceArguments) arguments_.push_back(event);
      continue;
    }
    if (event.kind() == EventKind::kStall) {
      if (entered_ && IsNeeded(period, event)) kept.push_back(event);
      continue;
    }
    if (IsNeeded(period, event)) {
      if (Nanos(event.time_ns) >= period.begin && !std::exchange(entered_, true))
        kept.push_back({event.time_ns, 0, format::Tag(EventKind::kResume)});
      kept.insert(kept.end(), arguments_.begin(), arguments_.end());
      kept.push_back(event);
      matters = matters || event.kind() != EventKind::kThread;
    }
    arguments_.clear();
  }
  block.events = std::move(kept);
  if (!matters) block.dropped = 0;
  return !block.events.empty();
}

bool LiesWithin(Period period, std::string_view encoded) {
  const std::optional<format::EventBlock> block = format::DecodeEvents(encoded);
  if (!block) return false;
  for (const format::Event& event : block->events) {
    const Nanos time(event.time_ns);
    if (event.kind() != EventKind::kArgument && (time < period.begin || time >= period.end))
      return false;
  }
  return true;
}

}  // namespace opline::recorder
