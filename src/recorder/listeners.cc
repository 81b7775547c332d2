#include "recorder/listeners.h"

#include <algorithm>

#include "recorder/drain.h"
#include "recorder/process.h"

namespace opline::recorder {

using format::EventKind;

opline_id Listeners::Subscribe(std::uint32_t kinds, std::unordered_set<opline_id> ids,
                               opline_listener listener, void* user) {
  if (listener == nullptr) return 0;
  const std::lock_guard lock(mutex_);
  Deliver();
  if (!converter_) converter_.emplace();
  // It stays for good once made, so nobody ever waits for it while a listener waits for them.
  if (!thread_) {
    thread_ = std::make_unique<BackgroundThread>("opline-listen", kLookAtRingsEvery, true,
                                                 [this] { Deliver(); });
  }
  subscribers_.push_back({Process::Get().NewId(), kinds, std::move(ids), listener, user});
  Process::Get().SetListening(true);
  return subscribers_.back().id;
}

void Listeners::Unsubscribe(opline_id id) {
  const std::lock_guard lock(mutex_);
  Deliver();
  for (Subscriber& subscriber : subscribers_) {
    if (subscriber.id == id) subscriber.kinds = 0;
  }
  if (!delivering_) StopIfUnused();
}

void Listeners::Close() {
  const std::lock_guard lock(mutex_);
  Deliver();
  for (Subscriber& subscriber : subscribers_) subscriber.kinds = 0;
  if (!delivering_) StopIfUnused();
}

void Listeners::StopIfUnused() {
  subscribers_.remove_if([](const Subscriber& subscriber) { return subscriber.kinds == 0; });
  if (!subscribers_.empty()) return;
  Process::Get().SetListening(false);
  streams_.clear();
  key_events_.clear();
  open_spans_.Forget();
  open_runs_.Forget();
}

void Listeners::Deliver() {
  constexpr std::uint64_t kBatch = 1 << 12;
  const std::lock_guard lock(mutex_);
  if (delivering_ || subscribers_.empty() || !converter_) return;
  struct Delivering {
    bool& flag;
    ~Delivering() { flag = false; }
  } const delivering{delivering_ = true};
  for (RingCursor& cursor : Process::Get().TakeListenerCursors())
    streams_.push_back({std::move(cursor)});
  converter_->Advance();
  for (Stream& stream : streams_) {
    std::uint64_t waiting = std::min(stream.cursor.Waiting(), stream.cursor.capacity());
    for (; waiting > 0; waiting -= events_.size()) {
      stream.cursor.Read(std::min(waiting, kBatch), *converter_, events_);
      for (const format::Event& event : events_) Handle(stream, event);
    }
    if (const std::uint64_t dropped = stream.cursor.TakeDrops()) {
      Emit({.kind = OPLINE_EVENT_DROPS,
            .thread = stream.thread,
            .begin_ns = MonotonicNow().count(),
            .count = dropped});
    }
  }
  PairKeys();
  StopIfUnused();
}

void Listeners::Handle(Stream& stream, const format::Event& event) {
  if (stream.arguments.Collect(event)) return;
  const auto& arguments = stream.arguments.Take();
  const auto begin = [&](OpenFrames<Open>& open, std::uint32_t kind) {
    open.Begin() = {kind, event.id, event.time_ns};
  };
  const auto end = [&](OpenFrames<Open>& open, std::uint32_t kind, opline_id id) {
    if (const auto ended =
            open.End([&](const Open& one) { return one.kind == kind && one.id == id; }))
      EmitEnded(*ended, stream.thread, event.time_ns);
  };
  const auto forget_open = [&] {
    for (auto* open : {&stream.runs_and_steps, &stream.scopes, &stream.kernels})
      open->Interrupt(true);
  };
  const auto instant = [&](std::uint32_t kind) {
    Emit({.kind = kind,
          .id = event.id,
          .thread = stream.thread,
          .begin_ns = event.time_ns,
          .address = arguments[0],
          .count = arguments[1]});
  };
  switch (event.kind()) {
    case EventKind::kRunBegin:
      return begin(stream.runs_and_steps, OPLINE_EVENT_RUN);
    case EventKind::kStepBegin:
      return begin(stream.runs_and_steps, OPLINE_EVENT_STEP);
    case EventKind::kRunEnter:
      stream.runs_and_steps.Begin() = {};
      return;
    case EventKind::kScopeBegin:
      return begin(stream.scopes, OPLINE_EVENT_SCOPE);
    case EventKind::kKernelBegin:
      return begin(stream.kernels, OPLINE_EVENT_KERNEL);
    case EventKind::kRunEnd:
      return end(stream.runs_and_steps, OPLINE_EVENT_RUN, event.id);
    case EventKind::kStepEnd:
      return end(stream.runs_and_steps, OPLINE_EVENT_STEP, event.id);
    case EventKind::kRunLeave:
      stream.runs_and_steps.End([](const Open& one) { return one.kind == 0; });
      return;
    case EventKind::kScopeEnd:
      return end(stream.scopes, OPLINE_EVENT_SCOPE, event.id);
    case EventKind::kKernelEnd:
      return end(stream.kernels, OPLINE_EVENT_KERNEL, event.id);
    case EventKind::kStepNext:
      if (auto& open = stream.runs_and_steps;
          !open.empty() && open.innermost().kind == OPLINE_EVENT_STEP)
        end(open, OPLINE_EVENT_STEP, open.innermost().id);
      return begin(stream.runs_and_steps, OPLINE_EVENT_STEP);
    case EventKind::kRunOpen:
    case EventKind::kRunClose:
      return key_events_.push_back(
          {{event.time_ns, static_cast<opline_id>(arguments[1]), event.tag},
           event.id,
           stream.thread,
           false});
    case EventKind::kJob:
      stream.job = {OPLINE_EVENT_KERNEL, event.id, static_cast<std::int64_t>(arguments[1])};
      return;
    case EventKind::kWorker:
      return Emit({.kind = OPLINE_EVENT_KERNEL,
                   .id = stream.job.id,
                   .thread = event.id,
                   .begin_ns = static_cast<std::int64_t>(stream.job.begin_ns + arguments[0]),
                   .duration_ns = static_cast<std::int64_t>(arguments[1])});
    case EventKind::kDeviceKernel:
      if ((event.detail() & format::kLaunchWithdrawn) != 0) return;
      return Emit({.kind = OPLINE_EVENT_KERNEL,
                   .id = event.id,
                   .thread = stream.thread,
                   .begin_ns = static_cast<std::int64_t>(arguments[2]),
                   .duration_ns = static_cast<std::int64_t>(arguments[3])});
    case EventKind::kSpanBegin:
    case EventKind::kSpanEnd:
      return key_events_.push_back({event, arguments[0], stream.thread, false});
    case EventKind::kAllocation:
      return instant(OPLINE_EVENT_ALLOCATION);
    case EventKind::kRelease:
      return instant(OPLINE_EVENT_RELEASE);
    case EventKind::kAnnotation:
      return instant(OPLINE_EVENT_ANNOTATION);
    case EventKind::kThread:
      if (std::exchange(stream.thread, event.id) != event.id) forget_open();
      return;
    case EventKind::kResume:
      if (event.detail() != 0) forget_open();
      return;
    case EventKind::kGap:
      return forget_open();
    default:
      return;
  }
}

void Listeners::EmitEnded(const Open& open, std::uint32_t thread, std::int64_t end_ns) {
  Emit({.kind = open.kind,
        .id = open.id,
        .thread = thread,
        .begin_ns = open.begin_ns,
        .duration_ns = end_ns - open.begin_ns});
}

// Rings are read one after another, so an end can be met one delivery before its begin.
void Listeners::PairKeys() {
  std::vector<KeyEvent> events = std::exchange(key_events_, {});
  std::stable_sort(events.begin(), events.end(), [](const KeyEvent& a, const KeyEvent& b) {
    return a.event.time_ns < b.event.time_ns;
  });
  for (const auto& [event, key, thread, waited] : events) {
    const EventKind kind = event.kind();
    if (kind == EventKind::kSpanBegin) {
      open_spans_.Begin(key, {OPLINE_EVENT_SCOPE, event.id, event.time_ns});
    } else if (kind == EventKind::kRunOpen) {
      open_runs_.Begin(key, {OPLINE_EVENT_RUN, event.id, event.time_ns});
    } else if (const auto open =
                   (kind == EventKind::kSpanEnd ? open_spans_ : open_runs_).End(key)) {
      EmitEnded(*open, thread, event.time_ns);
    } else if (!waited) {
      key_events_.push_back({event, key, thread, true});
    }
  }
}

void Listeners::Emit(opline_event event) {
  std::optional<std::string> name;
  event.size = sizeof(event);
  // One that a listener adds meanwhile starts with the next event.
  auto subscriber = subscribers_.begin();
  for (std::size_t left = subscribers_.size(); left > 0; --left, ++subscriber) {
    const bool any_id = subscriber->ids.empty() || event.kind == OPLINE_EVENT_DROPS;
    if ((subscriber->kinds & event.kind) == 0 || !(any_id || subscriber->ids.contains(event.id)))
      continue;
    if (!name) name = Process::Get().NameOf(event.id);
    event.name = name->c_str();
    subscriber->listener(&event, subscriber->user);
  }
}

}  // namespace opline::recorder
