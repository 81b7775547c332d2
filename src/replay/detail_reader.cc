#include "replay/detail_reader.h"

#include <algorithm>
#include <bit>

namespace opline::replay {
namespace {

using format::EventKind;
using Values = format::Arguments::Values;

// Times in arguments come from the program, and are kept within the job that they belong to.
Nanos AtMost(std::uint64_t nanoseconds, Nanos limit) {
  return std::clamp(Nanos(static_cast<std::int64_t>(nanoseconds)), Nanos(0), limit);
}

}  // namespace

void Stream::Interrupt(bool forget) {
  scopes.Interrupt(forget);
  kernels.Interrupt(forget);
  waits.Interrupt(forget);
  last_ended = kNoRun;
}

std::uint32_t DetailReader::TokenInForce(const Stream& stream, std::uint64_t given) {
  if (given != 0 || stream.kernels.empty() || stream.lane->Current().step)
    return static_cast<std::uint32_t>(given);
  return stream.kernels.frames().back().token;
}

Origin DetailReader::OriginOf(const Stream& stream, Nanos time, std::uint32_t token) {
  return token != 0 ? origins_.OfToken(stream.source, token, time)
                    : origins_.OfThread(stream.source, stream.thread, stream.lane->Current(), time);
}

void DetailReader::Add(Stream& stream, const format::Event& event, const Values& arguments) {
  const Nanos time(event.time_ns);
  stream.lane->Touch(time);
  const auto name = [&] { return reading_.catalog.FindName(stream.source, event.id); };
  const auto add_memory = [&](MemoryEvent::Kind kind) {
    const Place place = OriginOf(stream, time, TokenInForce(stream)).place;
    reading_.Emit(&Window::memory,
                  {kind, stream.source, time, arguments[0], arguments[1], name(), place},
                  place.run);
  };
  switch (event.kind()) {
    case EventKind::kScopeBegin:
      return BeginScope(stream, event);
    case EventKind::kScopeEnd:
      return EndScope(stream, event);
    case EventKind::kSpanBegin: {
      Source& source = sources_[stream.source];
      return source.spans.Begin(arguments[0],
                                {name(), stream.lane->Current().run, time, source.blind_spots});
    }
    case EventKind::kSpanEnd:
      return EndSpan(stream, time, arguments[0]);
    case EventKind::kToken:
      return origins_.AddToken(stream.source, event.id,
                               {OriginOf(stream, time, TokenInForce(stream)), time,
                                event.detail() != 0, stream.lane->NoteLaunch()});
    case EventKind::kRunInputs:
    case EventKind::kRunShapes:
      return AddShapes(stream, event, arguments);
    case EventKind::kRunItems:
      return AddItems(stream.lane->Current().run, event.id, arguments[0]);
    case EventKind::kWaitBegin:
      return BeginWait(stream, event);
    case EventKind::kWaitEnd:
      if (const auto wait = stream.waits.End([](StepId /*any*/) { return true; }))
        stream.lane->EndStep(time, *wait);
      return;
    case EventKind::kJob:
      return AddJob(stream, event, arguments);
    case EventKind::kWorker:
      return AddWorker(stream, event, arguments);
    case EventKind::kKernelBegin:
      stream.kernels.Begin() = {event.id, static_cast<std::uint32_t>(arguments[0]), time};
      return;
    case EventKind::kKernelEnd:
      return EndKernel(stream, event);
    case EventKind::kDeviceKernel:
      return devices_.AddKernel(stream.source, event, arguments);
    case EventKind::kDeviceLost:
      if (reading_.survey != nullptr)
        reading_.survey->hindsight.devices_lost.try_emplace(ProcessId{stream.source}, time);
      return;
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
      return AddCounterValue(stream, event, arguments);
    default:
      return;  // From a later version.
  }
}

void DetailReader::BeginScope(Stream& stream, const format::Event& event) {
  Stream::OpenScope& scope = stream.scopes.Begin();
  const std::vector<Stream::OpenScope>& open = stream.scopes.frames();
  const auto parent = open.size() < 2 ? std::nullopt : std::optional(open.end()[-2].scope);
  scope.scope =
      reading_.catalog.FindScope(parent, reading_.catalog.FindName(stream.source, event.id));
  scope.id = event.id;
  scope.begin = Nanos(event.time_ns);
}

void DetailReader::EndScope(Stream& stream, const format::Event& event) {
  const auto scope =
      stream.scopes.End([&](const Stream::OpenScope& open) { return open.id == event.id; });
  if (!scope) return;
  const Nanos duration = std::max(Nanos(event.time_ns) - scope->begin, scope->nested);
  if (!lanes_.Admit(duration)) return;
  const RunId run = stream.lane->Current().run;
  reading_.Emit(
      &Window::scope_spans,
      {scope->scope, run, duration, duration - scope->nested, scope->begin, stream.thread}, run);
  if (!stream.scopes.empty()) stream.scopes.innermost().nested += duration;
}

void DetailReader::EndSpan(const Stream& stream, Nanos time, std::uint64_t key) {
  Source& source = sources_[stream.source];
  const std::optional<OpenSpan> span = source.spans.End(key);
  if (!span) {
    ++leftovers_.unknown_keys;
    return;
  }
  const Nanos duration = std::max(time - span->begin, Nanos(0));
  // Otherwise the key may have ended and begun again unseen.
  if (span->blind_spots == source.blind_spots && lanes_.Admit(duration)) {
    const ScopeId scope = reading_.catalog.FindScope(std::nullopt, span->name);
    reading_.Emit(&Window::scope_spans, {scope, span->run, duration, duration, span->begin},
                  span->run);
  }
}

void DetailReader::EndKernel(Stream& stream, const format::Event& event) {
  const auto kernel =
      stream.kernels.End([&](const Stream::OpenKernel& open) { return open.id == event.id; });
  if (!kernel) return;
  const Nanos duration = std::max(Nanos(event.time_ns) - kernel->begin, Nanos(0));
  if (!lanes_.Admit(duration)) return;
  const std::uint32_t token = TokenInForce(stream, kernel->token);
  jobs_.AddKernel(stream.source, token, reading_.catalog.FindName(stream.source, event.id),
                  {stream.thread, kernel->begin, duration, duration},
                  OriginOf(stream, kernel->begin, token));
}

void DetailReader::BeginWait(Stream& stream, const format::Event& event) {
  const StepId wait = reading_.catalog.FindStandIn(
      reading_.catalog.FindName(stream.source, event.id), stream.lane->Current(), true);
  stream.waits.Begin() = wait;
  stream.lane->BeginStep(Nanos(event.time_ns), wait);
}

void DetailReader::AddJob(Stream& stream, const format::Event& event, const Values& arguments) {
  const Nanos end(event.time_ns);
  const Nanos begin = AtMost(arguments[1], end);
  if (!lanes_.Admit(end - begin)) return;
  Catalog& catalog = reading_.catalog;
  Job& job = stream.job.emplace(
      Job{.name = catalog.FindName(stream.source, event.id),
          .pool = catalog.FindName(stream.source, static_cast<std::uint32_t>(arguments[0])),
          .threads = static_cast<std::uint32_t>(arguments[2]),
          .caller = stream.thread,
          .begin = begin,
          .duration = end - begin});
  stream.job_token = TokenInForce(stream);
  if (stream.job_token == 0) job.place = stream.lane->Current();
  // Outside any step, the job is what its caller was doing, unless that has steps of its own.
  if (!job.place.step && stream.job_token == 0 && stream.lane->latest() <= begin) {
    const StepId step = catalog.FindStandIn(job.name, job.place, false);
    job.place.step = step;
    stream.lane->BeginStep(begin, step);
    stream.lane->EndStep(end, step);
  }
  jobs_.MeasureCaller(job);
}

void DetailReader::AddWorker(Stream& stream, const format::Event& event, const Values& arguments) {
  if (!stream.job) return;
  Job& job = *stream.job;
  const Nanos delay = AtMost(arguments[0], job.duration);
  const Nanos duration = AtMost(arguments[1], job.duration - delay);
  if (constexpr std::uint32_t kMostReserved = 256; job.workers.empty())
    job.workers.reserve(std::min(job.threads, kMostReserved));
  Worker& worker = job.workers.emplace_back(
      Worker{event.id, job.begin + delay, duration, AtMost(arguments[2], duration)});
  jobs_.Measure(worker, job.begin + job.duration);
  origins_.AddWorker(stream.source, worker, job.place);
}

void DetailReader::FinishJob(Stream& stream) {
  if (!stream.job) return;
  Job& job = *stream.job;
  job.place = stream.job_token != 0
                  ? origins_.OfToken(stream.source, stream.job_token, job.begin).place
                  : origins_.OfThread(stream.source, stream.thread, job.place, job.begin).place;
  samples_.AddJob(stream.source, job);
  const RunId run = job.place.run;
  reading_.Emit(&Window::jobs, std::move(job), run);
  stream.job.reset();
}

void DetailReader::AddCounterValue(const Stream& stream, const format::Event& event,
                                   const Values& arguments) {
  const Nanos time(event.time_ns);
  CounterValue value{.counter = reading_.catalog.FindCounter(stream.source, event.id),
                     .value = std::bit_cast<double>(arguments[0]),
                     .time = time};
  if (event.kind() == EventKind::kSample) {
    value.place = OriginOf(stream, time, TokenInForce(stream, arguments[1])).place;
  } else {
    // An instrument's value follows the end of what it measured.
    value.around = static_cast<Counter::Level>(std::min(event.detail(), 2U));
    if (value.around != Counter::Level::kRecording) {
      const std::optional<Place> place = stream.lane->JustEnded();
      if (!place || place->step.has_value() != (value.around == Counter::Level::kStep)) return;
      value.place = place->run != kNoRun
                        ? *place
                        : origins_.OfThread(stream.source, stream.thread, *place, time).place;
    }
  }
  reading_.Emit(&Window::counter_values, value, value.place.run);
}

void DetailReader::NoteBlindSpot(const Stream& stream) {
  ++sources_[stream.source].blind_spots;
  if (reading_.survey == nullptr) return;
  Profile& profile = reading_.survey->profile;
  profile.has_blind_spots = true;
  if (stream.last_ended != kNoRun) profile.may_lack_runs = true;
}

void DetailReader::AddShapes(const Stream& stream, const format::Event& event,
                             std::span<const std::uint64_t> arguments) {
  const bool are_inputs = event.kind() == format::EventKind::kRunInputs;
  const RunId id = are_inputs ? stream.lane->Current().run : stream.last_ended;
  if (id == kNoRun || reading_.survey == nullptr) return;
  Catalog& catalog = reading_.catalog;
  const SizesId sizes =
      catalog.FindSizes(arguments.first(std::min<std::size_t>(event.detail(), arguments.size())));
  Run& run = reading_.survey->profile.runs[id];
  if (are_inputs) {
    run.inputs = catalog.FindInputs(stream.source, event.id), run.input_sizes = sizes;
  } else {
    run.shapes = catalog.FindShapes(stream.source, event.id), run.shape_sizes = sizes;
  }
}

void DetailReader::AddItems(RunId id, std::uint32_t count, std::uint64_t context) {
  if (id == kNoRun) ++leftovers_.items_outside_runs;
  if (id == kNoRun || reading_.survey == nullptr) return;
  Run& run = reading_.survey->profile.runs[id];
  if (run.items == 0) run.context = context <= INT32_MAX ? static_cast<std::int32_t>(context) : -1;
  run.items += std::min(count, UINT32_MAX - run.items);
}

DetailReader::Leftovers DetailReader::Finish() {
  jobs_.Finish();
  for (const auto& [id, source] : sources_) leftovers_.unended_keys += source.spans.unended();
  leftovers_.backward_kernels = devices_.backward();
  leftovers_.unreported_kernels = origins_.LoseLaunchesAwaited();
  leftovers_.replays_of_unseen_captures = devices_.replays_of_unseen_captures();
  return leftovers_;
}

}  // namespace opline::replay
