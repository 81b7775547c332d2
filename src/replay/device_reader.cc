#include "replay/device_reader.h"

#include <algorithm>

namespace opline {
namespace {

// Longer than this, it is a mistake, and sums of such would overflow.
constexpr std::uint64_t kLongestNs = std::uint64_t{1} << 48;

// A device's clock may start anywhere, and only differences matter.
Nanos DeviceTime(std::uint64_t bits) { return Nanos(bits % kMaxTimeNs); }

std::optional<Nanos> Since(std::uint64_t stored) {
  return stored - 1 > kLongestNs ? std::nullopt : std::optional(Nanos(stored - 1));
}

}  // namespace

void DeviceReader::ExpectLaunch(format::SourceId source, std::uint32_t token) {
  const std::uint64_t key = SourceKey(source, token);
  if (reported_.erase(key) == 0) expected_.insert(key);
}

void DeviceReader::AddKernel(format::SourceId source, const format::Event& event,
                             const format::Arguments::Values& arguments) {
  const auto token = static_cast<std::uint32_t>(arguments[format::kLaunchToken]);
  if (expected_.erase(SourceKey(source, token)) == 0) reported_.insert(SourceKey(source, token));
  if (event.detail() != 0) return;
  const std::uint64_t begin = arguments[format::kDeviceBegin];
  const std::uint64_t duration = arguments[format::kDeviceDuration];
  if (duration > kLongestNs) {
    ++leftovers_.backward;
    return;
  }
  const auto name = [&](std::uint64_t id) {
    return catalog_.FindName(source, static_cast<std::uint32_t>(id));
  };
  DeviceKernel kernel{.name = name(event.id),
                      .device = name(arguments[format::kDevice]),
                      .queue = name(arguments[format::kQueue]),
                      .begin = DeviceTime(begin),
                      .duration = Nanos(duration),
                      .since_queued = Since(arguments[format::kSinceQueued]),
                      .since_submitted = Since(arguments[format::kSinceSubmitted]),
                      .bytes = std::min(arguments[format::kMovedBytes], kLongestNs)};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    kernel.size.global[axis] = arguments[format::kSizes + 2 * axis];
    kernel.size.local[axis] = arguments[format::kSizes + 2 * axis + 1];
  }
  profile_.held.kernels.push_back(kernel);
  // It may be reported from within any later step, so only a token can say whose it is.
  kernel_origins_.push_back({.source = source, .token = token, .time = Nanos(event.time_ns)});
}

void DeviceReader::AddClockReading(format::SourceId source, const format::Event& event,
                                   std::uint64_t device_time) {
  host_time_by_device_time_[catalog_.FindName(source, event.id)][DeviceTime(device_time)] =
      Nanos(event.time_ns);
}

void DeviceReader::DropKernelsLaunchedUnseen(const Origins& origins) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < kernel_origins_.size(); ++i) {
    const Origin origin = kernel_origins_[i];
    if (origin.token != 0 && origins.FindToken(origin.source, origin.token) == nullptr) continue;
    profile_.held.kernels[kept] = profile_.held.kernels[i];
    kernel_origins_[kept++] = origin;
  }
  profile_.held.kernels.resize(kept);
  kernel_origins_.resize(kept);
}

// A launch is queued soon after its token was taken, and never before. So the launch that was
// quickest ties the two clocks best. They drift, so each short stretch gets its own.
void DeviceReader::ReadClocksFromLaunches(const Origins& origins) {
  constexpr std::chrono::milliseconds kStretch(20);
  std::map<std::pair<NameId, std::int64_t>, Nanos> offsets;
  for (std::size_t i = 0; i < kernel_origins_.size(); ++i) {
    const DeviceKernel& kernel = profile_.held.kernels[i];
    const Origin* token = origins.FindToken(kernel_origins_[i].source, kernel_origins_[i].token);
    if (token == nullptr || !kernel.since_queued ||
        host_time_by_device_time_.contains(kernel.device))
      continue;
    const Nanos queued = *kernel.begin - *kernel.since_queued;
    const Nanos offset = token->time - queued;
    Nanos& best = offsets.try_emplace({kernel.device, queued / kStretch}, offset).first->second;
    best = std::max(best, offset);
  }
  for (const auto& [key, offset] : offsets) {
    const Nanos device_time = key.second * kStretch;
    host_time_by_device_time_[key.first][device_time] = device_time + offset;
  }
}

DeviceReader::Leftovers DeviceReader::Finish(const Origins& origins,
                                             const TimelineBuilder& timeline) {
  if (profile_.is_excerpt) DropKernelsLaunchedUnseen(origins);
  ReadClocksFromLaunches(origins);
  for (std::size_t i = 0; i < kernel_origins_.size(); ++i) {
    DeviceKernel& kernel = profile_.held.kernels[i];
    const std::map<Nanos, Nanos>& readings = host_time_by_device_time_[kernel.device];
    auto reading = readings.upper_bound(*kernel.begin - kernel.since_queued.value_or(Nanos(0)));
    if (reading != readings.begin()) --reading;
    kernel.begin = readings.empty()
                       ? std::nullopt
                       : std::optional(*kernel.begin - reading->first + reading->second);

    const Origin origin = origins.Resolve(kernel_origins_[i]);
    kernel.place = origin.place;
    if (origin.place.step || origin.place.run != kNoRun) continue;
    // A runtime may launch from a thread of its own.
    const bool launch_is_known = kernel_origins_[i].token != 0 && origin.token == 0;
    const Nanos time = launch_is_known ? origin.time : kernel.begin.value_or(origin.time);
    kernel.place.run = timeline.RunAround(origin.source, time, time);
  }
  leftovers_.unreported = expected_.size();
  return leftovers_;
}

}  // namespace opline
