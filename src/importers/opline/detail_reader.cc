#include "importers/opline/detail_reader.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace opline {
namespace {

using format::EventKind;
using Values = format::Arguments::Values;

constexpr std::size_t kMaxDepth = 1024;

std::uint64_t TokenKey(format::SourceId source, std::uint32_t token) {
  return std::uint64_t{source} << 32 | token;
}

// A device's clock may start anywhere, and only differences matter.
Nanos DeviceTime(std::uint64_t bits) { return Nanos(bits % kMaxTimeNs); }

}  // namespace

void DetailReader::Stream::Interrupt(bool forget) {
  interrupted = true;
  if (!forget) return;
  scopes.clear();
  kernels.clear();
}

DetailReader::Origin DetailReader::OriginOf(const Stream& stream, Nanos time, std::uint64_t token) {
  const Place place = stream.lane->Current();
  // Inside a kernel, the current step is the one that the kernel works for.
  if (token == 0 && !place.step && !stream.kernels.empty()) token = stream.kernels.back().token;
  return {stream.source, static_cast<std::uint32_t>(token), token == 0 ? place : Place(), time};
}

void DetailReader::Add(Stream& stream, const format::Event& event, const Values& arguments) {
  const Nanos time(event.time_ns);
  const auto name = [&] { return catalog_.FindName(stream.source, event.id); };
  const auto add_memory = [&](MemoryEvent::Kind kind) {
    profile_.memory.push_back({kind, stream.source, time, arguments[0], arguments[1], name()});
    memory_origins_.push_back(OriginOf(stream, time));
  };
  switch (event.kind()) {
    case EventKind::kScopeBegin:
      return BeginScope(stream, event);
    case EventKind::kScopeEnd:
      return EndScope(stream, event);
    case EventKind::kSpanBegin:
      return key_events_.push_back(
          {stream.source, arguments[0], time, name(), stream.lane->Current().run});
    case EventKind::kSpanEnd:
      return key_events_.push_back({stream.source, arguments[0], time, std::nullopt, kNoRun});
    case EventKind::kToken:
      tokens_.insert_or_assign(TokenKey(stream.source, event.id), OriginOf(stream, time));
      return;
    case EventKind::kKernelBegin:
      if (stream.kernels.size() == kMaxDepth)
        leftovers_.unpaired += std::exchange(stream.kernels, {}).size();
      return stream.kernels.push_back({event.id, static_cast<std::uint32_t>(arguments[0]), time});
    case EventKind::kKernelEnd:
      return EndKernel(stream, event);
    case EventKind::kDeviceKernel:
      return AddDeviceKernel(stream, event, arguments);
    case EventKind::kDeviceClock:
      host_time_by_device_time_[name()][DeviceTime(arguments[0])] = time;
      return;
    case EventKind::kAllocation:
      return add_memory(MemoryEvent::Kind::kAllocation);
    case EventKind::kRelease:
      return add_memory(MemoryEvent::Kind::kRelease);
    case EventKind::kAnnotation:
      return add_memory(MemoryEvent::Kind::kAnnotation);
    case EventKind::kSample:
    case EventKind::kReading:
      return AddSample(stream, event, arguments);
    default:
      return;  // From a later version.
  }
}

ScopeId DetailReader::FindScope(std::optional<ScopeId> parent, NameId name) {
  const auto [entry, is_new] = scopes_.try_emplace({parent, name});
  if (is_new) entry->second = profile_.scopes.Add({parent, name});
  return entry->second;
}

void DetailReader::BeginScope(Stream& stream, const format::Event& event) {
  if (stream.scopes.size() == kMaxDepth)
    leftovers_.unpaired += std::exchange(stream.scopes, {}).size();
  const auto parent =
      stream.scopes.empty() ? std::nullopt : std::optional(stream.scopes.back().scope);
  stream.scopes.push_back({FindScope(parent, catalog_.FindName(stream.source, event.id)), event.id,
                           Nanos(event.time_ns)});
}

void DetailReader::EndScope(Stream& stream, const format::Event& event) {
  std::vector<Stream::OpenScope>& open = stream.scopes;
  const auto matches = [&](const Stream::OpenScope& scope) { return scope.id == event.id; };
  if (std::none_of(open.rbegin(), open.rend(), matches)) {
    if (!stream.interrupted || !open.empty()) ++leftovers_.unpaired;
    return;
  }
  for (; !matches(open.back()); open.pop_back()) ++leftovers_.unpaired;
  const Stream::OpenScope scope = open.back();
  open.pop_back();
  const Nanos duration = std::max(Nanos(event.time_ns) - scope.begin, scope.nested);
  profile_.scope_spans.push_back(
      {scope.scope, stream.lane->Current().run, duration, duration - scope.nested});
  if (!open.empty()) open.back().nested += duration;
}

void DetailReader::EndKernel(Stream& stream, const format::Event& event) {
  if (stream.kernels.empty() || stream.kernels.back().id != event.id) {
    if (!stream.interrupted || !stream.kernels.empty()) ++leftovers_.unpaired;
    return;
  }
  const Stream::OpenKernel kernel = stream.kernels.back();
  stream.kernels.pop_back();
  profile_.kernels.push_back({.name = catalog_.FindName(stream.source, event.id),
                              .begin = kernel.begin,
                              .duration = std::max(Nanos(event.time_ns) - kernel.begin, Nanos(0))});
  kernel_origins_.push_back(OriginOf(stream, kernel.begin, kernel.token));
}

void DetailReader::AddDeviceKernel(const Stream& stream, const format::Event& event,
                                   const Values& arguments) {
  const auto [token, device, begin, end] = arguments;
  // Longer than this, it is a mistake, and sums of such would overflow.
  constexpr std::uint64_t kLongestNs = std::uint64_t{1} << 48;
  if (end - begin > kLongestNs) {
    ++leftovers_.backward_kernels;
    return;
  }
  profile_.kernels.push_back(
      {.name = catalog_.FindName(stream.source, event.id),
       .device = catalog_.FindName(stream.source, static_cast<std::uint32_t>(device)),
       .begin = DeviceTime(begin),
       .duration = Nanos(end - begin)});
  // It may be reported from within any later step, so only a token can say whose it is.
  kernel_origins_.push_back(
      {stream.source, static_cast<std::uint32_t>(token), {}, Nanos(event.time_ns)});
}

void DetailReader::AddSample(const Stream& stream, const format::Event& event,
                             const Values& arguments) {
  Sample sample{.counter = catalog_.FindCounter(stream.source, event.id),
                .value = std::bit_cast<double>(arguments[0])};
  if (event.kind() == EventKind::kSample) {
    sample_origins_.emplace_back(profile_.samples.size(),
                                 OriginOf(stream, Nanos(event.time_ns), arguments[1]));
  } else {
    // An instrument's value follows the end of what it measured.
    sample.around = static_cast<Counter::Level>(std::min(event.detail(), 2U));
    if (sample.around != Counter::Level::kRecording) {
      const std::optional<Place> place = stream.lane->JustEnded();
      if (!place || place->step.has_value() != (sample.around == Counter::Level::kStep)) return;
      sample.place = *place;
      if (place->run == kNoRun) {
        sample_origins_.emplace_back(profile_.samples.size(),
                                     Origin{stream.source, 0, *place, Nanos(event.time_ns)});
      }
    }
  }
  profile_.samples.push_back(sample);
}

Place DetailReader::Resolve(Origin origin, const TimelineBuilder& timeline) const {
  for (std::size_t hops = 0; origin.token != 0 && hops < kMaxDepth; ++hops) {
    const auto found = tokens_.find(TokenKey(origin.source, origin.token));
    if (found == tokens_.end()) break;
    origin = found->second;
  }
  Place& place = origin.place;
  if (place.step && place.run == kNoRun) {
    place.run = timeline.RunAround(profile_.steps[*place.step].model, origin.time, origin.time);
  }
  return place;
}

void DetailReader::AlignDeviceKernels() {
  for (Kernel& kernel : profile_.kernels) {
    if (!kernel.device || !kernel.begin) continue;
    const std::map<Nanos, Nanos>& readings = host_time_by_device_time_[*kernel.device];
    auto reading = readings.upper_bound(*kernel.begin);
    if (reading != readings.begin()) --reading;
    kernel.begin = readings.empty()
                       ? std::nullopt
                       : std::optional(*kernel.begin - reading->first + reading->second);
  }
}

void DetailReader::PairKeys() {
  std::stable_sort(key_events_.begin(), key_events_.end(),
                   [](const KeyEvent& a, const KeyEvent& b) {
                     return std::tie(a.source, a.key, a.time) < std::tie(b.source, b.key, b.time);
                   });
  for (auto event = key_events_.begin(); event != key_events_.end(); ++event) {
    const auto end = event + 1;
    if (!event->name) {
      ++leftovers_.unknown_keys;
    } else if (end == key_events_.end() || end->name || end->source != event->source ||
               end->key != event->key) {
      ++leftovers_.unbalanced_keys;
    } else if (blind_spots_.upper_bound({event->source, event->time}) !=
               blind_spots_.upper_bound({end->source, end->time})) {
      ++event;  // The key may have ended and begun again unseen.
    } else {
      const Nanos duration = end->time - event->time;
      profile_.scope_spans.push_back(
          {FindScope(std::nullopt, *event->name), event->run, duration, duration});
      ++event;
    }
  }
}

DetailReader::Leftovers DetailReader::Finish(const TimelineBuilder& timeline) {
  AlignDeviceKernels();
  for (std::size_t i = 0; i < profile_.kernels.size(); ++i) {
    Kernel& kernel = profile_.kernels[i];
    kernel.place = Resolve(kernel_origins_[i], timeline);
    if (kernel.place.step || kernel.place.run != kNoRun) continue;
    const Nanos time = kernel.begin.value_or(kernel_origins_[i].time);
    kernel.place.run = timeline.RunAround(std::nullopt, time, time);
  }
  for (const auto& [i, origin] : sample_origins_)
    profile_.samples[i].place = Resolve(origin, timeline);
  for (std::size_t i = 0; i < profile_.memory.size(); ++i) {
    profile_.memory[i].place = Resolve(memory_origins_[i], timeline);
  }
  std::stable_sort(profile_.memory.begin(), profile_.memory.end(),
                   [](const MemoryEvent& a, const MemoryEvent& b) { return a.time < b.time; });
  PairKeys();
  return leftovers_;
}

}  // namespace opline
