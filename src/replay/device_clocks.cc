#include "replay/device_clocks.h"

#include <utility>

namespace opline::replay {

void DeviceClocks::Ties::Keep(const Tie& tie) {
  const std::int64_t stretch = tie.device_time / stretch_;
  const bool is_last = !by_stretch_.empty() && by_stretch_.rbegin()->first == stretch;
  Tie& kept = is_last ? by_stretch_.rbegin()->second
                      : by_stretch_.try_emplace(by_stretch_.end(), stretch, tie)->second;
  if (is_better_(tie, kept)) kept = tie;
}

void DeviceClocks::Ties::Add(const Tie& tie) {
  constexpr std::size_t kMostTies = 1 << 16;
  for (Keep(tie); by_stretch_.size() > kMostTies;) {
    stretch_ *= 2;
    for (const auto& [stretch, earlier] : std::exchange(by_stretch_, {})) Keep(earlier);
  }
}

Nanos DeviceClocks::Ties::OffsetAt(Nanos device_time) const {
  auto tie = by_stretch_.upper_bound(device_time / stretch_);
  if (tie != by_stretch_.begin()) --tie;
  return tie->second.offset;
}

void DeviceClocks::AddReading(NameId device, Nanos device_time, Nanos host_time) {
  const auto is_earlier = [](const Ties::Tie& one, const Ties::Tie& other) {
    return one.device_time <= other.device_time;
  };
  by_readings_.try_emplace(device, Nanos(1), is_earlier)
      .first->second.Add({device_time, host_time - device_time});
}

// A launch is queued soon after its token was taken, and never before. So the launch that was
// quickest ties the two clocks best. They drift, so each short stretch gets its own.
void DeviceClocks::AddLaunch(NameId device, Nanos device_time, Nanos host_time) {
  const auto is_quicker = [](const Ties::Tie& one, const Ties::Tie& other) {
    return one.offset > other.offset;
  };
  by_launches_.try_emplace(device, std::chrono::milliseconds(20), is_quicker)
      .first->second.Add({device_time, host_time - device_time});
}

std::optional<Nanos> DeviceClocks::OffsetAt(NameId device, Nanos device_time) const {
  for (const auto* ties : {&by_readings_, &by_launches_}) {
    if (const auto found = ties->find(device); found != ties->end())
      return found->second.OffsetAt(device_time);
  }
  return std::nullopt;
}

}  // namespace opline::replay
