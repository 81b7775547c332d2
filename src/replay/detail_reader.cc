#include "replay/detail_reader.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace opline {
namespace {

using format::EventKind;
using Values = format::Arguments::Values;

constexpr std::size_t kMaxDepth = 1024;

// Times in arguments come from the program, and are kept within the job that they belong to.
Nanos AtMost(std::uint64_t nanoseconds, Nanos limit) {
  return std::clamp(Nanos(static_cast<std::int64_t>(nanoseconds)), Nanos(0), limit);
}

}  // namespace

void DetailReader::Stream::Interrupt(bool forget) {
  interrupted = true;
  if (!forget) return;
  scopes.clear();
  kernels.clear();
  waits.clear();
  last_job.reset();
}

Origin DetailReader::OriginOf(const Stream& stream, Nanos time, std::uint64_t token) {
  const Place place = stream.lane->Current();
  // Inside a kernel, the current step is the one that the kernel works for.
  if (token == 0 && !place.step && !stream.kernels.empty()) token = stream.kernels.back().token;
  return {stream.source, stream.thread, static_cast<std::uint32_t>(token),
          token == 0 ? place : Place(), time};
}

void DetailReader::Add(Stream& stream, const format::Event& event, const Values& arguments) {
  const Nanos time(event.time_ns);
  stream.lane->Touch(time);
  const auto name = [&] { return catalog_.FindName(stream.source, event.id); };
  const auto add_memory = [&](MemoryEvent::Kind kind) {
    profile_.held.memory.push_back({kind, stream.source, time, arguments[0], arguments[1], name()});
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
      if (event.detail() != 0) devices_.ExpectLaunch(stream.source, event.id);
      return origins_.AddToken(event.id, OriginOf(stream, time));
    case EventKind::kRunInputs:
      if (const RunId run = stream.lane->Current().run; run != kNoRun)
        profile_.runs[run].inputs = catalog_.FindInputs(stream.source, event.id);
      return;
    case EventKind::kWaitBegin:
      return BeginWait(stream, event);
    case EventKind::kWaitEnd:
      return EndWait(stream, event);
    case EventKind::kJob:
      return AddJob(stream, event, arguments);
    case EventKind::kWorker:
      return AddWorker(stream, event, arguments);
    case EventKind::kKernelBegin:
      if (stream.kernels.size() == kMaxDepth)
        leftovers_.unpaired += std::exchange(stream.kernels, {}).size();
      return stream.kernels.push_back({event.id, static_cast<std::uint32_t>(arguments[0]), time});
    case EventKind::kKernelEnd:
      return EndKernel(stream, event);
    case EventKind::kDeviceKernel:
      return devices_.AddKernel(stream.source, event, arguments);
    case EventKind::kDeviceClock:
      return devices_.AddClockReading(stream.source, event, arguments[0]);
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
  if (!stream.lane->Admit(duration)) return;
  profile_.held.scope_spans.push_back({scope.scope, stream.lane->Current().run, duration,
                                       duration - scope.nested, scope.begin, stream.thread});
  if (!open.empty()) open.back().nested += duration;
}

void DetailReader::EndKernel(Stream& stream, const format::Event& event) {
  if (stream.kernels.empty() || stream.kernels.back().id != event.id) {
    if (!stream.interrupted || !stream.kernels.empty()) ++leftovers_.unpaired;
    return;
  }
  const Stream::OpenKernel kernel = stream.kernels.back();
  stream.kernels.pop_back();
  const Nanos duration = std::max(Nanos(event.time_ns) - kernel.begin, Nanos(0));
  if (!stream.lane->Admit(duration)) return;
  jobs_.AddKernel(catalog_.FindName(stream.source, event.id),
                  {stream.thread, kernel.begin, duration, duration},
                  OriginOf(stream, kernel.begin, kernel.token));
}

void DetailReader::BeginWait(Stream& stream, const format::Event& event) {
  if (stream.waits.size() == kMaxDepth) stream.waits.clear();
  stream.waits.push_back(catalog_.FindStandIn(catalog_.FindName(stream.source, event.id),
                                              stream.lane->Current(), true));
  stream.lane->BeginStep(Nanos(event.time_ns), stream.waits.back());
}

void DetailReader::EndWait(Stream& stream, const format::Event& event) {
  if (stream.waits.empty()) {
    if (!stream.interrupted) ++leftovers_.unpaired;
    return;
  }
  stream.lane->EndStep(Nanos(event.time_ns), stream.waits.back());
  stream.waits.pop_back();
}

void DetailReader::AddJob(Stream& stream, const format::Event& event, const Values& arguments) {
  const Nanos end(event.time_ns);
  const Nanos begin = AtMost(arguments[1], end);
  stream.last_job.reset();
  if (!stream.lane->Admit(end - begin)) return;
  const NameId name = catalog_.FindName(stream.source, event.id);
  Origin origin = OriginOf(stream, begin);
  // Outside any step, the job is what its caller was doing, unless that has steps of its own.
  if (!origin.place.step && origin.token == 0 && stream.lane->latest() <= begin) {
    origin.place.step = catalog_.FindStandIn(name, origin.place, false);
    stream.lane->BeginStep(begin, *origin.place.step);
    stream.lane->EndStep(end, *origin.place.step);
  }
  stream.last_job = jobs_.AddJob(
      {.name = name,
       .pool = catalog_.FindName(stream.source, static_cast<std::uint32_t>(arguments[0])),
       .threads = static_cast<std::uint32_t>(arguments[2]),
       .caller = stream.thread,
       .begin = begin,
       .duration = end - begin},
      origin);
}

void DetailReader::AddWorker(const Stream& stream, const format::Event& event,
                             const Values& arguments) {
  if (!stream.last_job) return;
  const Job& job = profile_.held.jobs[*stream.last_job];
  const Nanos delay = AtMost(arguments[0], job.duration);
  const Nanos duration = AtMost(arguments[1], job.duration - delay);
  jobs_.AddWorker(*stream.last_job,
                  {event.id, job.begin + delay, duration, AtMost(arguments[2], duration)});
}

void DetailReader::AddSample(const Stream& stream, const format::Event& event,
                             const Values& arguments) {
  CounterValue sample{.counter = catalog_.FindCounter(stream.source, event.id),
                      .value = std::bit_cast<double>(arguments[0]),
                      .time = Nanos(event.time_ns)};
  if (event.kind() == EventKind::kSample) {
    sample_origins_.emplace_back(profile_.held.counter_values.size(),
                                 OriginOf(stream, Nanos(event.time_ns), arguments[1]));
  } else {
    // An instrument's value follows the end of what it measured.
    sample.around = static_cast<Counter::Level>(std::min(event.detail(), 2U));
    if (sample.around != Counter::Level::kRecording) {
      const std::optional<Place> place = stream.lane->JustEnded();
      if (!place || place->step.has_value() != (sample.around == Counter::Level::kStep)) return;
      sample.place = *place;
      if (place->run == kNoRun) {
        sample_origins_.emplace_back(
            profile_.held.counter_values.size(),
            Origin{stream.source, stream.thread, 0, *place, Nanos(event.time_ns)});
      }
    }
  }
  profile_.held.counter_values.push_back(sample);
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
               end->key != event->key || end->time - event->time > kLongestDuration) {
      ++leftovers_.unbalanced_keys;
    } else if (blind_spots_.upper_bound({event->source, event->time}) !=
               blind_spots_.upper_bound({end->source, end->time})) {
      ++event;  // The key may have ended and begun again unseen.
    } else {
      const Nanos duration = end->time - event->time;
      profile_.held.scope_spans.push_back(
          {FindScope(std::nullopt, *event->name), event->run, duration, duration, event->time});
      ++event;
    }
  }
}

DetailReader::Leftovers DetailReader::Finish() {
  leftovers_.kernels = devices_.Finish(origins_, timeline_);
  jobs_.Finish(timeline_);
  for (const auto& [i, origin] : sample_origins_)
    profile_.held.counter_values[i].place = origins_.Resolve(origin).place;
  for (std::size_t i = 0; i < profile_.held.memory.size(); ++i)
    profile_.held.memory[i].place = origins_.Resolve(memory_origins_[i]).place;
  std::stable_sort(profile_.held.memory.begin(), profile_.held.memory.end(),
                   [](const MemoryEvent& a, const MemoryEvent& b) { return a.time < b.time; });
  PairKeys();
  return leftovers_;
}

}  // namespace opline
